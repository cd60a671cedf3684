/* The wrappers that give a test's program the times and the random bytes that it had under --sym-clock and
 * --sym-random. They ask for the same inputs as the C runtime. This file follows library.c. */
#include <limits.h>
#include <sys/time.h>
#include <time.h>

static int64_t reading(const char *name) {
  int64_t value = 0;
  klee_make_symbolic(&value, sizeof value, name);
  return value;
}

WEAK time_t __lodestone_wrap_time(time_t *copy) {
  time_t now = (time_t)reading("time");
  if (copy)
    *copy = now;
  return now;
}

WEAK int __lodestone_wrap_gettimeofday(struct timeval *now, struct timezone *zone) {
  if (now) {
    now->tv_sec = (time_t)reading("time");
    now->tv_usec = (long)reading("microseconds");
  }
  if (zone)
    *zone = (struct timezone){0, 0};
  return 0;
}

WEAK clock_t __lodestone_wrap_clock(void) { return (clock_t)reading("processor time"); }

WEAK int __lodestone_wrap_clock_gettime(clockid_t which, struct timespec *now) {
  if ((unsigned)which > CLOCK_TAI) {
    errno = EINVAL;
    return -1;
  }
  if (which == CLOCK_PROCESS_CPUTIME_ID || which == CLOCK_THREAD_CPUTIME_ID) {
    clock_t ticks = __lodestone_wrap_clock();
    *now = (struct timespec){ticks / CLOCKS_PER_SEC, ticks % CLOCKS_PER_SEC * 1000};
    return 0;
  }
  now->tv_sec = (time_t)reading("time");
  now->tv_nsec = (long)reading("microseconds") * 1000;
  now->tv_nsec += (long)reading("nanoseconds");
  return 0;
}

WEAK int __lodestone_wrap_timespec_get(struct timespec *now, int base) {
  return base == TIME_UTC && __lodestone_wrap_clock_gettime(CLOCK_REALTIME, now) == 0;
}

/* The readings have the sleeps in them, and a schedule has the order that they bring about. */
WEAK int __lodestone_wrap_nanosleep(const struct timespec *duration, struct timespec *remaining) {
  __lodestone_replay_operation();
  return nanosleep(&(struct timespec){duration->tv_sec < 0 ? -1 : 0, duration->tv_nsec}, remaining);
}

WEAK int __lodestone_wrap_thrd_sleep(const struct timespec *duration, struct timespec *remaining) {
  return __lodestone_wrap_nanosleep(duration, remaining);
}

WEAK int __lodestone_wrap_usleep(unsigned microseconds) { return __lodestone_wrap_nanosleep(&(struct timespec){0, 0}, NULL); }
WEAK unsigned __lodestone_wrap_sleep(unsigned seconds) { return (unsigned)__lodestone_wrap_usleep(0); }

WEAK int __lodestone_wrap_clock_nanosleep(clockid_t which, int flags, const struct timespec *time, struct timespec *remaining) {
  return __lodestone_wrap_usleep(0);
}

WEAK void __lodestone_wrap_arc4random_buf(void *buffer, size_t size) { klee_make_symbolic(buffer, size, "random"); }

WEAK uint32_t __lodestone_wrap_arc4random(void) {
  uint32_t value = 0;
  __lodestone_wrap_arc4random_buf(&value, sizeof value);
  return value;
}

WEAK uint32_t __lodestone_wrap_arc4random_uniform(uint32_t limit) {
  return (uint32_t)((uint64_t)__lodestone_wrap_arc4random() * limit >> 32);
}

WEAK ssize_t __lodestone_wrap_getrandom(void *buffer, size_t size, unsigned flags) {
  __lodestone_wrap_arc4random_buf(buffer, size);
  return (ssize_t)size;
}

WEAK int __lodestone_wrap_getentropy(void *buffer, size_t size) {
  if (size > 256)
    return getentropy(buffer, size);
  __lodestone_wrap_arc4random_buf(buffer, size);
  return 0;
}

WEAK int __lodestone_wrap_rand(void) {
  int value = 0;
  klee_make_symbolic(&value, sizeof value, "rand");
  return value & RAND_MAX;
}

WEAK long __lodestone_wrap_random(void) { return __lodestone_wrap_rand(); }

static int is_random_device(const char *path) {
  return path && (strcmp(path, "/dev/urandom") == 0 || strcmp(path, "/dev/random") == 0);
}

/* A pipe that holds all that the test reads from the device. The program's descriptors share it. */
static int open_random_device(void) {
  enum { OUT_OF_THE_WAY = 512, ROOM = 1 << 20 };
  static int reader = -1;
  int ends[2];
  if (reader < 0 && pipe2(ends, O_NONBLOCK) == 0) {
    fcntl(ends[1], F_SETPIPE_SZ, ROOM);
    const unsigned char *start = test_at;
    uint32_t count = inputs_left, size;
    while (inputs_left > 0) {
      int is_wanted = is_next("/dev/urandom");
      const unsigned char *bytes = next_input(&size);
      if (is_wanted && write(ends[1], bytes, size) != (ssize_t)size)
        break;
    }
    test_at = start;
    inputs_left = count;
    reader = fcntl(ends[0], F_DUPFD, OUT_OF_THE_WAY);
    close(ends[0]);
    close(ends[1]);
  }
  return reader < 0 ? -1 : dup(reader);
}

#define OPEN(name, call, ...)                                    \
  WEAK int __lodestone_wrap_##name(__VA_ARGS__) {                \
    return is_random_device(path) ? open_random_device() : call; \
  }

OPEN(open, open(path, flags, mode), const char *path, int flags, mode_t mode)
OPEN(open64, open64(path, flags, mode), const char *path, int flags, mode_t mode)
OPEN(openat, openat(folder, path, flags, mode), int folder, const char *path, int flags, mode_t mode)
OPEN(openat64, openat64(folder, path, flags, mode), int folder, const char *path, int flags, mode_t mode)

WEAK FILE *__lodestone_wrap_fopen(const char *path, const char *mode) {
  return is_random_device(path) ? fdopen(open_random_device(), "r") : fopen(path, mode);
}

WEAK FILE *__lodestone_wrap_fopen64(const char *path, const char *mode) {
  return is_random_device(path) ? fdopen(open_random_device(), "r") : fopen64(path, mode);
}
