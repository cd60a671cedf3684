/* Alarms and timers. None ever counts down, which is an assumption. */
#include <errno.h>
#include <outside.h>
#include <stdlib.h>
#include <sys/types.h>

/* Of an itimerval or an itimerspec: the interval, and the time that is left. */
struct timer {
  struct timespec interval, left;
};

static int set_timer(struct timer *timer, const struct timer *new, struct timer *old) {
  if (old)
    *old = *timer;
  if (new)
    *timer = *new;
  if (new && (new->left.tv_sec || new->left.tv_nsec))
    __lodestone_assumption(OF_SIGNALS, "an alarm or a timer, taken never to count down", NULL);
  return 0;
}

static struct timer interval_timers[3];

int setitimer(unsigned which, const struct timer *new, struct timer *old) {
  return which < COUNT(interval_timers) ? set_timer(&interval_timers[which], new, old) : __fail(EINVAL);
}

int getitimer(unsigned which, struct timer *old) { return setitimer(which, NULL, old); }

unsigned alarm(unsigned seconds) {
  enum { REAL_TIME, HALF_A_SECOND = 500000 };
  struct timer old;
  setitimer(REAL_TIME, &(struct timer){.left.tv_sec = seconds}, &old);
  /* As in glibc, what was left is rounded, but not down to zero. */
  return old.left.tv_sec + (old.left.tv_nsec >= HALF_A_SECOND || (old.left.tv_nsec && !old.left.tv_sec));
}

int timer_create(int clock, const void *event, struct timer **timer) {
  *timer = calloc(1, sizeof **timer);
  klee_mark_global(*timer);
  return 0;
}

int timer_settime(struct timer *timer, int flags, const struct timer *new, struct timer *old) { return set_timer(timer, new, old); }
int timer_gettime(struct timer *timer, struct timer *old) { return set_timer(timer, NULL, old); }
int timer_delete(struct timer *timer) { return 0; }
