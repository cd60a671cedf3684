/* The clocks. A reading can be any time that is no earlier than the last one, plus what the program has slept, plus
 * what the fastest machine would need for the instructions since. Under --sym-clock it is an input. Otherwise it is
 * taken to be a millisecond later than the last. */
#include <errno.h>
#include <outside.h>
#include <process.h>
#include <scheduler.h>

enum { MILLION = 1000000, NANOSECONDS = 1000000000, INSTRUCTIONS_PER_MICROSECOND = 100000, USUAL_STEP = 1000 };

/* Until 2106, or 2038 with 32 bits; and about 12 days of processor time, or 17 minutes. */
#define LAST_SECOND (sizeof(long) == 8 ? (uint64_t)UINT32_MAX : INT32_MAX - (1 << 20))
#define LAST_TICK (sizeof(long) == 8 ? ((uint64_t)1 << 40) - 1 : INT32_MAX / 2)

/* The parts are kept apart, since a division would make every question about them hard. */
struct moment {
  uint64_t seconds;
  uint32_t microseconds, nanoseconds;
};

struct clock {
  const char *assumption;
  /* The last reading, moved on by the sleeps since. */
  struct moment earliest;
  struct moment usual;
  uint64_t executed;
  bool was_read;
};

static struct clock calendar = {"the time, taken to be the start of 2024", .usual = {.seconds = START_TIME}};
static struct clock monotonic = {"the time since booting, taken to be short", .usual = {.seconds = 1}};

static struct moment later(struct moment moment, uint64_t seconds, uint32_t microseconds) {
  moment.microseconds += microseconds;
  bool carry = moment.microseconds >= MILLION;
  moment.seconds += seconds + carry;
  moment.microseconds -= choose(carry, (uint32_t)MILLION, 0U);
  return moment;
}

static int is_before(struct moment a, struct moment b) {
  int in_second =
      (a.microseconds < b.microseconds) | ((a.microseconds == b.microseconds) & (a.nanoseconds < b.nanoseconds));
  return (a.seconds < b.seconds) | ((a.seconds == b.seconds) & in_second);
}

/* The fewest microseconds that can have passed since `*executed`, which is brought up to date. */
static uint64_t time_worked(uint64_t *executed) {
  uint64_t microseconds = (__lodestone_executed() - *executed) / INSTRUCTIONS_PER_MICROSECOND;
  *executed += microseconds * INSTRUCTIONS_PER_MICROSECOND;
  return microseconds;
}

/* One number of a reading, up to `most`. A native replay asks for the same inputs. */
static uint64_t part(const char *name, const char *assumption, uint64_t usual, uint64_t most) {
  uint64_t bits = UINT64_MAX >> __builtin_clzll(most);
  if (!(__lodestone_outside() & SYMBOLIC_CLOCK)) {
    uint64_t value = assumed(OF_CLOCK, assumption, usual, bits);
    return least(value, most);
  }
  uint64_t value;
  klee_make_symbolic(&value, sizeof value, name);
  klee_assume(value <= most);
  return value & bits;
}

enum precision { IN_SECONDS, IN_MICROSECONDS, IN_NANOSECONDS };

static struct moment read_clock(struct clock *clock, enum precision precision) {
  if (!(__lodestone_outside() & STRICT))
    return (struct moment){(uint64_t)__lodestone_now.tv_sec, (uint32_t)(__lodestone_now.tv_nsec / 1000),
                           (uint32_t)(__lodestone_now.tv_nsec % 1000)};
  clock->was_read = true;
  uint64_t worked = time_worked(&clock->executed);
  struct moment earliest = later(clock->earliest, worked / MILLION, (uint32_t)(worked % MILLION));
  struct moment now = {.seconds = part("time", clock->assumption, clock->usual.seconds, LAST_SECOND)};
  /* Once the program has relied on the clock, its readings are concrete, and a loop that polls it stays cheap. */
  if (!klee_is_symbolic((uintptr_t)now.seconds))
    earliest = (struct moment){__lodestone_rely_on(earliest.seconds),
                               (uint32_t)__lodestone_rely_on(earliest.microseconds),
                               (uint32_t)__lodestone_rely_on(earliest.nanoseconds)};
  if (precision >= IN_MICROSECONDS)
    now.microseconds = (uint32_t)part("microseconds", clock->assumption, clock->usual.microseconds, MILLION - 1);
  else
    now.microseconds = choose(now.seconds == earliest.seconds, earliest.microseconds, 0U);
  now.nanoseconds =
      precision == IN_NANOSECONDS ? (uint32_t)part("nanoseconds", clock->assumption, 0, 999) : earliest.nanoseconds;
  clock->usual = later(clock->usual, 0, USUAL_STEP);

  int is_early = is_before(now, earliest);
  if (__lodestone_outside() & SYMBOLIC_CLOCK)
    klee_assume((uintptr_t)!is_early);
  else
    now = (struct moment){choose(is_early, earliest.seconds, now.seconds),
                          choose(is_early, earliest.microseconds, now.microseconds),
                          choose(is_early, earliest.nanoseconds, now.nanoseconds)};
  return clock->earliest = now;
}

time_t time(time_t *copy) {
  time_t now = (time_t)read_clock(&calendar, IN_SECONDS).seconds;
  if (copy)
    *copy = now;
  return now;
}

int gettimeofday(struct timeval *now, int zone[2]) {
  if (now) {
    struct moment moment = read_clock(&calendar, IN_MICROSECONDS);
    *now = (struct timeval){(time_t)moment.seconds, (long)moment.microseconds};
  }
  if (zone)
    zone[0] = zone[1] = 0;
  return 0;
}

clock_t clock(void) {
  static uint64_t last, usual, executed;
  if (!(__lodestone_outside() & STRICT))
    return 0;
  uint64_t earliest = last + time_worked(&executed);
  usual += USUAL_STEP;
  uint64_t now = part("processor time", "the processor time, taken to be short", usual, LAST_TICK);
  if (__lodestone_outside() & SYMBOLIC_CLOCK)
    klee_assume(now >= earliest);
  else if (klee_is_symbolic((uintptr_t)now))
    now = greatest(now, earliest);
  else
    now = greatest(now, __lodestone_rely_on(earliest));
  last = now;
  return (clock_t)now;
}

enum { REAL_TIME = 0, PROCESS_TIME = 2, THREAD_TIME = 3, COARSE_TIME = 5, ALARM_TIME = 8, LAST_CLOCK = 11 };

int clock_gettime(int which, struct timespec *now) {
  if ((unsigned)which > LAST_CLOCK)
    return __fail(EINVAL);
  if (which == PROCESS_TIME || which == THREAD_TIME) {
    clock_t ticks = clock();
    *now = (struct timespec){ticks / MILLION, ticks % MILLION * 1000};
    return 0;
  }
  bool is_calendar = which == REAL_TIME || which == COARSE_TIME || which == ALARM_TIME || which == LAST_CLOCK;
  struct moment moment = read_clock(is_calendar ? &calendar : &monotonic, IN_NANOSECONDS);
  *now = (struct timespec){(time_t)moment.seconds, (long)(moment.microseconds * 1000 + moment.nanoseconds)};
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

/* Only a privileged process may set the clock. */
int clock_settime(int clock, const struct timespec *now) { return __fail(EPERM); }

int settimeofday(const struct timeval *now, const void *zone) { return __fail(EPERM); }

static void pass(struct clock *clock, const struct timespec *duration) {
  uint32_t microseconds = (uint32_t)duration->tv_nsec / 1000;
  clock->earliest = later(clock->earliest, (uint64_t)duration->tv_sec, microseconds);
  clock->usual = later(clock->usual, (uint64_t)duration->tv_sec, microseconds);
}

int nanosleep(const struct timespec *duration, struct timespec *remaining) {
  if ((duration->tv_sec < 0) | ((unsigned long)duration->tv_nsec >= NANOSECONDS))
    return __fail(EINVAL);
  if (__lodestone_is_threaded()) {
    __lodestone_await(NULL, YIELD, NULL, 0);
    /* While nobody has looked at the time, a thread that sleeps in a loop can come back to the same state. */
    if (!calendar.was_read && !monotonic.was_read)
      return 0;
  }
  long nanoseconds = __lodestone_now.tv_nsec + duration->tv_nsec;
  bool carry = nanoseconds >= NANOSECONDS;
  __lodestone_now.tv_sec = (time_t)((unsigned long)__lodestone_now.tv_sec + (unsigned long)duration->tv_sec + carry);
  __lodestone_now.tv_nsec = nanoseconds - choose(carry, NANOSECONDS, 0L);
  pass(&calendar, duration);
  pass(&monotonic, duration);
  return 0;
}

ALIAS(thrd_sleep, nanosleep);

void __lodestone_pass_until(int which, const struct timespec *deadline) {
  struct clock *clock = which == REAL_TIME ? &calendar : &monotonic;
  struct moment end = {(uint64_t)deadline->tv_sec, (uint32_t)deadline->tv_nsec / 1000, (uint32_t)deadline->tv_nsec % 1000};
  int is_later = is_before(clock->earliest, end);
  clock->earliest = (struct moment){choose(is_later, end.seconds, clock->earliest.seconds),
                                    choose(is_later, end.microseconds, clock->earliest.microseconds),
                                    choose(is_later, end.nanoseconds, clock->earliest.nanoseconds)};
}

int clock_nanosleep(int which, int is_absolute, const struct timespec *time, struct timespec *remaining) {
  if (is_absolute)
    __lodestone_pass_until(which, time);
  return nanosleep(is_absolute ? &(struct timespec){0, 0} : time, remaining) < 0 ? EINVAL : 0;
}

clock_t times(clock_t used[4]) {
  enum { TICK = MILLION / 100 };
  if (used) {
    used[0] = clock() / TICK;
    used[1] = used[2] = used[3] = 0;
  }
  struct moment now = read_clock(&monotonic, IN_MICROSECONDS);
  return (clock_t)(now.seconds * 100 + now.microseconds / TICK);
}

unsigned sleep(unsigned seconds) {
  nanosleep(&(struct timespec){(time_t)seconds, 0}, NULL);
  return 0;
}

int usleep(unsigned microseconds) {
  return nanosleep(&(struct timespec){(time_t)(microseconds / 1000000), (long)(microseconds % 1000000) * 1000}, NULL);
}
