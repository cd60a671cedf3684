/* Runs a test's threads one at a time, in the order of its schedule. This file follows server.c.
 *
 * It is compiled without a sanitizer and waits on a bare futex, so ThreadSanitizer sees no order but the program's. */
#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

enum { MOST_THREADS = 256, NO_THREAD = -1 };

static enum { ONE_THREAD, SCHEDULED, FREE } threading;
static const char *schedule_at, *schedule_end;
/* Whose turn it is, and how many operations are left in it. */
static int turn;
static unsigned long operations_left;
static int thread_count = 1;
static _Thread_local int own_number;
/* How many threads wait for a peer that never comes. */
static int idle_threads;

/* The function that the program would have called: a sanitizer's, or else glibc's. */
static void *next_definition(const char *name) {
  char intercepted[64];
  snprintf(intercepted, sizeof intercepted, "__interceptor_%s", name);
  void *function = dlsym(RTLD_DEFAULT, intercepted);
  return function ? function : dlsym(RTLD_NEXT, name);
}

static long system_call(long number, long a, long b, long c, long d, long e, long f) {
  static long (*real)(long, ...);
  if (!real)
    real = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  return real(number, a, b, c, d, e, f);
}

static unsigned long number_in_schedule(void) {
  unsigned long number = 0;
  for (; schedule_at < schedule_end && isdigit(*schedule_at); schedule_at++)
    number = number * 10 + (unsigned long)(*schedule_at - '0');
  schedule_at += schedule_at < schedule_end;
  return number;
}

static void pass_turn(void) {
  int next = (int)number_in_schedule();
  operations_left = number_in_schedule();
  if (operations_left == 0) {
    /* The run stopped where such a bug began, and natively its thread has to go on until that ends the program. */
    if (strcmp(bug_kind, "panic") == 0 || strcmp(bug_kind, "uncaught-exception") == 0) {
      threading = FREE;
      operations_left = 1;
      return;
    }
    /* Only the real locks can show that nothing will ever happen. */
    if (strcmp(bug_kind, "deadlock") != 0 && strcmp(bug_kind, "hang") != 0) {
      if (idle_threads == 0)
        report("stopped: the schedule has ended");
      _exit(idle_threads == 0);
    }
    threading = FREE;
    next = NO_THREAD;
  } else if (next >= thread_count) {
    report("diverged: the schedule has thread %d, which was not started", next);
    _exit(1);
  }
  __atomic_store_n(&turn, next, __ATOMIC_SEQ_CST);
  system_call(SYS_futex, (long)&turn, FUTEX_WAKE_PRIVATE, INT32_MAX, 0, 0, 0);
}

static void take_turn(void) {
  int now;
  while ((now = __atomic_load_n(&turn, __ATOMIC_SEQ_CST)) != own_number && now != NO_THREAD)
    system_call(SYS_futex, (long)&turn, FUTEX_WAIT_PRIVATE, now, 0, 0, 0);
  operations_left -= now == own_number;
}

/* Comes before each operation that the engine counts. Says whether the schedule still holds. */
int __lodestone_replay_operation(void) {
  if (threading == SCHEDULED && own_number != NO_THREAD) {
    int saved = errno;
    if (operations_left == 0)
      pass_turn();
    take_turn();
    errno = saved;
  }
  return threading == SCHEDULED;
}
#define operation __lodestone_replay_operation

/* The input that the engine adds where a replay cannot tell by itself. */
static int is_recorded(const char *question) {
  char answer = 0;
  klee_make_symbolic(&answer, 1, question);
  return answer == 'y';
}

static pthread_key_t end_of_thread;

/* It sets itself again, to come after the program's destructors. The sanitizers keep the last round for themselves. */
static void end_thread(void *round) {
  if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    pthread_setspecific(end_of_thread, (char *)round + 1);
    return;
  }
  static int ended;
  int is_last = ++ended == thread_count;
  own_number = NO_THREAD;
  if (threading == SCHEDULED && !is_last)
    pass_turn();
}

static struct start {
  void *(*function)(void *);
  void *argument;
} starts[MOST_THREADS];

static void *run_thread(void *record) {
  const struct start *start = record;
  own_number = (int)(start - starts);
  pthread_setspecific(end_of_thread, (void *)1);
  take_turn();
  return start->function(start->argument);
}

static int start_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
  __typeof__(pthread_create) *real = (__typeof__(real))next_definition("pthread_create");
  if (threading == ONE_THREAD) {
    uint32_t size = 0;
    if (inputs_left == 0 || !is_next("schedule")) {
      report("stopped: it started a thread, and the test has no schedule");
      _exit(1);
    }
    schedule_at = (const char *)next_input(&size);
    schedule_end = schedule_at + size;
    pthread_key_create(&end_of_thread, end_thread);
    pthread_setspecific(end_of_thread, (void *)1);
    threading = SCHEDULED;
  }
  require(thread_count < MOST_THREADS, "pthread_create");
  struct start *start = &starts[thread_count++];
  *start = (struct start){function, argument};
  /* A sanitizer makes frames many times larger, and the main thread's stack is far too large for all. */
  int state = PTHREAD_CREATE_JOINABLE;
  pthread_attr_t own;
  pthread_attr_init(&own);
  if (attributes)
    pthread_attr_getdetachstate(attributes, &state);
  pthread_attr_setdetachstate(&own, state);
  pthread_attr_setstacksize(&own, (size_t)8 << 20);
  return real(thread, &own, run_thread, start);
}

/* It runs after the program's own handlers and destructors. */
__attribute__((destructor(101))) static void end_program(void) {
  if (!stopping)
    operation();
}
