#include "check.h"
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>

int __poll_chk(struct pollfd *, nfds_t, int, size_t);

int main(void) {
  struct tms spent;
  SHOW(times(&spent) != -1 && spent.tms_cutime == 0);
  SHOW(clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){0, 1000}, NULL));
  SHOW(__poll_chk(NULL, 0, 1, 0));
#ifdef __x86_64__
  SHOW(syscall(SYS_getrandom, &spent, 4, 0));
#endif

  struct itimerval interval = {{2, 0}, {1000, 0}};
  SHOW(setitimer(ITIMER_REAL, &interval, NULL));
  SHOW(getitimer(ITIMER_REAL, &interval) + interval.it_interval.tv_sec);
  SHOW(setitimer(7, &interval, NULL));

  timer_t timer;
  struct itimerspec setting = {{3, 0}, {1000, 0}};
  SHOW(timer_create(CLOCK_MONOTONIC, NULL, &timer));
  SHOW(timer_settime(timer, 0, &setting, NULL));
  SHOW(timer_gettime(timer, &setting) + setting.it_interval.tv_sec);
  SHOW(timer_delete(timer));

  static char room[1 << 16];
  stack_t old;
  SHOW(sigaltstack(&(stack_t){room, 0, sizeof room}, &old) + old.ss_flags);
  SHOW(sigaltstack(NULL, &old) + (old.ss_sp == room));
}
