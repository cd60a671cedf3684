// Each of these null arguments is allowed.
//@ options: --assume files --assume process
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <klee/klee.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
static int order(const void *a, const void *b) { return 0; }
int main(void) {
  uint8_t in; klee_make_symbolic(&in, sizeof in, "in");
  struct timeval tv; struct timespec ts = {0, 0}; struct sigaction old; sigset_t set; stack_t st; struct itimerval it = {0};
  switch (in) {
  case 0: times(NULL); break;
  case 1: time(NULL); break;
  case 2: gettimeofday(&tv, NULL); break;
  case 3: free(getcwd(NULL, 0)); break;
  case 4: free(realpath(".", NULL)); break;
  case 5: sigaction(SIGINT, NULL, &old); sigaction(SIGINT, NULL, NULL); break;
  case 6: sigprocmask(SIG_BLOCK, NULL, &set); sigprocmask(SIG_BLOCK, NULL, NULL); break;
  case 7: assert(snprintf(NULL, 0, "%d", 120) == 3); break;
  case 8: nanosleep(&ts, NULL); break;
  case 9: assert(setlocale(LC_ALL, NULL)); break;
  case 10: fflush(NULL); break;
  case 11: assert(mbstowcs(NULL, "abc", 0) == 3); break;
  case 12: getgroups(0, NULL); break;
  case 13: assert(clock_getres(CLOCK_REALTIME, NULL) == 0); break;
  case 14: assert(strxfrm(NULL, "abc", 0) == 3); break;
  case 15: mblen(NULL, 0); wctomb(NULL, 0); mbtowc(NULL, NULL, 0); mbrtowc(NULL, NULL, 0, NULL); mbsinit(NULL); break;
  case 16: assert(write(1, NULL, 0) == 0); break;
  case 17: perror(NULL); break;
  case 18: sigaltstack(NULL, &st); break;
  case 19: setitimer(ITIMER_REAL, &it, NULL); break;
  case 20: assert(ctermid(NULL)); break;
  case 21: assert(wcrtomb(NULL, L'a', NULL) == 1); break;
  }
  return 0;
}
