/* The wrappers of the calls that synchronise. Each waits for its turn and then makes the real call, which does not
 * block, since the engine has scheduled only a thread that can go on. This file follows schedule.c. */
#include <semaphore.h>
#include <threads.h>

WEAK void __tsan_acquire(void *address);
WEAK void __tsan_release(void *address);

#define REAL(name)                                          \
  ({                                                        \
    static __typeof__(name) *real;                          \
    if (!real)                                              \
      real = (__typeof__(real))next_definition(#name);      \
    real;                                                   \
  })

#define WRAP(name, parameters, ...)            \
  WEAK int __lodestone_wrap_##name parameters { \
    operation();                               \
    return name(__VA_ARGS__);                  \
  }

WRAP(pthread_mutex_lock, (pthread_mutex_t * lock), lock)
WRAP(pthread_mutex_trylock, (pthread_mutex_t * lock), lock)
WRAP(pthread_mutex_unlock, (pthread_mutex_t * lock), lock)
WRAP(pthread_mutex_timedlock, (pthread_mutex_t * lock, const struct timespec *end), lock, end)
WRAP(pthread_mutex_clocklock, (pthread_mutex_t * lock, int clock, const struct timespec *end), lock, clock, end)
WRAP(pthread_spin_lock, (pthread_spinlock_t * lock), lock)
WRAP(pthread_spin_trylock, (pthread_spinlock_t * lock), lock)
WRAP(pthread_spin_unlock, (pthread_spinlock_t * lock), lock)
WRAP(pthread_rwlock_rdlock, (pthread_rwlock_t * lock), lock)
WRAP(pthread_rwlock_wrlock, (pthread_rwlock_t * lock), lock)
WRAP(pthread_rwlock_tryrdlock, (pthread_rwlock_t * lock), lock)
WRAP(pthread_rwlock_trywrlock, (pthread_rwlock_t * lock), lock)
WRAP(pthread_rwlock_timedrdlock, (pthread_rwlock_t * lock, const struct timespec *end), lock, end)
WRAP(pthread_rwlock_timedwrlock, (pthread_rwlock_t * lock, const struct timespec *end), lock, end)
WRAP(pthread_rwlock_unlock, (pthread_rwlock_t * lock), lock)
WRAP(sem_wait, (sem_t * count), count)
WRAP(sem_trywait, (sem_t * count), count)
WRAP(sem_timedwait, (sem_t * count, const struct timespec *end), count, end)
WRAP(sem_post, (sem_t * count), count)
WRAP(sem_getvalue, (sem_t * count, int *value), count, value)
WRAP(sched_yield, (void))

/* Not the stream's own lock, which would stop a thread inside printf where the schedule has it go on. */
static pthread_mutex_t *lock_of(FILE *stream) {
  enum { MOST_STREAMS = 1024 };
  static uintptr_t keys[MOST_STREAMS];
  static pthread_mutex_t locks[MOST_STREAMS] = {[0 ... MOST_STREAMS - 1] = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
  /* Descriptors are used again after fclose, and under a sanitizer addresses are not. */
  uintptr_t key = stream->_fileno >= 0 ? (uintptr_t)stream->_fileno + 1 : (uintptr_t)stream;
  for (int i = 0;; i++) {
    uintptr_t known = 0;
    require(i < MOST_STREAMS, "too many locked streams");
    if (__atomic_compare_exchange_n(&keys[i], &known, key, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED) || known == key)
      return &locks[i];
  }
}

WEAK void __lodestone_wrap_flockfile(FILE *stream) { __lodestone_wrap_pthread_mutex_lock(lock_of(stream)); }
WEAK int __lodestone_wrap_ftrylockfile(FILE *stream) { return __lodestone_wrap_pthread_mutex_trylock(lock_of(stream)); }
WEAK void __lodestone_wrap_funlockfile(FILE *stream) { __lodestone_wrap_pthread_mutex_unlock(lock_of(stream)); }

/* The program may look at the clock afterwards, so the time has to pass. */
static int time_out(clockid_t clock, int flags, const struct timespec *end) {
  system_call(SYS_clock_nanosleep, clock, flags, (long)end, 0, 0, 0);
  return ETIMEDOUT;
}

static int wait_on(pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock, const struct timespec *end) {
  if (!operation())
    return end ? REAL(pthread_cond_clockwait)(condition, lock, clock, end) : REAL(pthread_cond_wait)(condition, lock);
  __lodestone_wrap_pthread_mutex_unlock(lock);
  if (!operation()) {
    pthread_mutex_lock(lock);
    return wait_on(condition, lock, clock, end);
  }
  int error = !end || is_recorded("woken in time") ? 0 : time_out(clock, TIMER_ABSTIME, end);
  __lodestone_wrap_pthread_mutex_lock(lock);
  return error;
}

/* libstdc++ calls these too, so they take the place of glibc's. */
#define INTERPOSE(name, parameters, body)              \
  int name parameters { body }                         \
  WEAK __attribute__((alias(#name))) int __lodestone_wrap_##name parameters;

INTERPOSE(pthread_create, (pthread_t * thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument), {
  operation();
  int error = start_thread(thread, attributes, function, argument);
  operation();
  return error;
})
INTERPOSE(pthread_join, (pthread_t thread, void **value), {
  if (pthread_equal(thread, pthread_self()))
    return EDEADLK;
  operation();
  return REAL(pthread_join)(thread, value);
})
INTERPOSE(pthread_cond_signal, (pthread_cond_t * condition), { return operation() ? 0 : REAL(pthread_cond_signal)(condition); })
INTERPOSE(pthread_cond_broadcast, (pthread_cond_t * condition), { return operation() ? 0 : REAL(pthread_cond_broadcast)(condition); })
INTERPOSE(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *lock), { return wait_on(condition, lock, 0, NULL); })

WEAK int __lodestone_wrap_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock,
                                                 const struct timespec *end) {
  return wait_on(condition, lock, clock, end);
}

/* A deadline on the monotonic clock is long past on the other, and a wait for it ends at once. */
WEAK int __lodestone_wrap_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *lock, const struct timespec *end) {
  return threading == SCHEDULED ? wait_on(condition, lock, CLOCK_REALTIME, end) : pthread_cond_timedwait(condition, lock, end);
}

/* For what the program has several of, and the wrappers have to keep a number about. */
static struct note {
  const void *object;
  int wanted, count;
} notes[1024];

static struct note *note_on(const void *object) {
  struct note *note = notes;
  while (note->object && note->object != object)
    note++;
  require(note < notes + sizeof notes / sizeof *notes - 1, "too many barriers and once-controls");
  note->object = object;
  return note;
}

WEAK int __lodestone_wrap_pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes, unsigned count) {
  *note_on(barrier) = (struct note){barrier, (int)count, 0};
  return pthread_barrier_init(barrier, attributes, count);
}

WEAK int __lodestone_wrap_pthread_barrier_wait(pthread_barrier_t *barrier) {
  if (!operation())
    return pthread_barrier_wait(barrier);
  struct note *note = note_on(barrier);
  /* Rounds take turns at two objects, so that a slow waiter is not ordered after the next round. */
  char *round = (char *)note + note->count / note->wanted % 2;
  int is_last = ++note->count % note->wanted == 0;
  if (__tsan_release)
    __tsan_release(round);
  if (!is_last && !operation())
    return pthread_barrier_wait(barrier);
  if (__tsan_acquire)
    __tsan_acquire(round);
  return is_last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

WEAK int __lodestone_wrap_pthread_once(pthread_once_t *control, void (*function)(void)) {
  struct note *note = note_on(control);
  while (operation() && note->count > 0 && note->count != own_number + 1) {
  }
  note->count = own_number + 1;
  int error = pthread_once(control, function);
  note->count = 0;
  return error;
}

WEAK int __cxa_guard_acquire(void *guard);
WEAK void __cxa_guard_release(void *guard);
WRAP(__cxa_guard_acquire, (void *guard), guard)

WEAK void __lodestone_wrap___cxa_guard_release(void *guard) {
  operation();
  __cxa_guard_release(guard);
}

/* With 32 bits a sanitizer calls `syscall` itself while it starts, and a run has no futexes. */
#ifdef __x86_64__
static long futex(const int *word, int request, int value, const struct timespec *limit) {
  int action = request & FUTEX_CMD_MASK;
  if (action == FUTEX_WAKE)
    return value == 1 && is_recorded("has woken");
  if (*word != value) {
    errno = EAGAIN;
    return -1;
  }
  if (!operation())
    return system_call(SYS_futex, (long)word, request, value, (long)limit, 0, FUTEX_BITSET_MATCH_ANY);
  if (!limit || is_recorded("woken in time"))
    return 0;
  if (action == FUTEX_WAIT)
    operation();
  errno = time_out(request & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, action == FUTEX_WAIT ? 0 : TIMER_ABSTIME, limit);
  return -1;
}

long syscall(long number, ...) {
  va_list list;
  va_start(list, number);
  long given[6];
  for (int i = 0; i < 6; i++)
    given[i] = va_arg(list, long);
  va_end(list);
  if (number == SYS_futex && operation())
    return futex((const int *)given[0], (int)given[1], (int)given[2], (const struct timespec *)given[3]);
  return system_call(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}
#endif

/* No signal comes from outside. */
WEAK int __lodestone_wrap_pause(void) {
  idle_threads++;
  operation();
  return pause();
}

WEAK int __lodestone_wrap_sigwait(const sigset_t *set, int *number) { return __lodestone_wrap_pause(); }

/* C11's functions call POSIX's inside glibc, where no sanitizer sees them. */
static int as_c11(int error) {
  return error == 0 ? thrd_success : error == EBUSY ? thrd_busy : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

#define C11(name, parameters, call) \
  WEAK int __lodestone_wrap_##name parameters { return as_c11(call); }

C11(thrd_create, (pthread_t * thread, void *(*function)(void *), void *argument), pthread_create(thread, NULL, function, argument))
C11(thrd_yield, (void), __lodestone_wrap_sched_yield())
C11(mtx_lock, (pthread_mutex_t * lock), __lodestone_wrap_pthread_mutex_lock(lock))
C11(mtx_trylock, (pthread_mutex_t * lock), __lodestone_wrap_pthread_mutex_trylock(lock))
C11(mtx_timedlock, (pthread_mutex_t * lock, const struct timespec *end), __lodestone_wrap_pthread_mutex_timedlock(lock, end))
C11(mtx_unlock, (pthread_mutex_t * lock), __lodestone_wrap_pthread_mutex_unlock(lock))
C11(cnd_wait, (pthread_cond_t * condition, pthread_mutex_t *lock), wait_on(condition, lock, 0, NULL))
C11(cnd_timedwait, (pthread_cond_t * condition, pthread_mutex_t *lock, const struct timespec *end), wait_on(condition, lock, CLOCK_REALTIME, end))
C11(cnd_signal, (pthread_cond_t * condition), pthread_cond_signal(condition))
C11(cnd_broadcast, (pthread_cond_t * condition), pthread_cond_broadcast(condition))
C11(call_once, (pthread_once_t * control, void (*function)(void)), __lodestone_wrap_pthread_once(control, function))

WEAK int __lodestone_wrap_thrd_join(pthread_t thread, int *status) {
  void *value = NULL;
  int error = pthread_join(thread, &value);
  if (status)
    *status = (int)(intptr_t)value;
  return as_c11(error);
}
