/* A clock that moves only when the program sleeps, so that every run is the same. */
#include <engine.h>
#include <errno.h>
#include <process.h>

enum { NANOSECONDS = 1000000000 };

time_t time(time_t *copy) {
  if (copy)
    *copy = __lodestone_now.tv_sec;
  return __lodestone_now.tv_sec;
}

int gettimeofday(struct timeval *now, int zone[2]) {
  if (now)
    *now = (struct timeval){__lodestone_now.tv_sec, __lodestone_now.tv_nsec / 1000};
  if (zone)
    zone[0] = zone[1] = 0;
  return 0;
}

enum { REAL_TIME = 0, PROCESS_TIME = 2, THREAD_TIME = 3, LAST_CLOCK = 11 };

int clock_gettime(int clock, struct timespec *now) {
  if ((unsigned)clock > LAST_CLOCK)
    return __fail(EINVAL);
  *now = clock == PROCESS_TIME || clock == THREAD_TIME ? (struct timespec){0, 0} : __lodestone_now;
  return 0;
}

int clock_getres(int clock, struct timespec *resolution) {
  if ((unsigned)clock > LAST_CLOCK)
    return __fail(EINVAL);
  if (resolution)
    *resolution = (struct timespec){0, 1};
  return 0;
}

int timespec_get(struct timespec *now, int base) { return base == 1 && clock_gettime(REAL_TIME, now) == 0; }

clock_t clock(void) { return 0; }

/* Only a privileged process may set the clock. */
int clock_settime(int clock, const struct timespec *now) { return __fail(EPERM); }

int settimeofday(const struct timeval *now, const void *zone) { return __fail(EPERM); }

int nanosleep(const struct timespec *duration, struct timespec *remaining) {
  if ((duration->tv_sec < 0) | ((unsigned long)duration->tv_nsec >= NANOSECONDS))
    return __fail(EINVAL);
  long nanoseconds = __lodestone_now.tv_nsec + duration->tv_nsec;
  bool carry = nanoseconds >= NANOSECONDS;
  __lodestone_now.tv_sec = (time_t)((unsigned long)__lodestone_now.tv_sec + (unsigned long)duration->tv_sec + carry);
  __lodestone_now.tv_nsec = nanoseconds - choose(carry, NANOSECONDS, 0L);
  return 0;
}

unsigned sleep(unsigned seconds) {
  nanosleep(&(struct timespec){(time_t)seconds, 0}, NULL);
  return 0;
}

int usleep(unsigned microseconds) {
  return nanosleep(&(struct timespec){(time_t)(microseconds / 1000000), (long)(microseconds % 1000000) * 1000}, NULL);
}
