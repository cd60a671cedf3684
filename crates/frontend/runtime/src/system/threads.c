/* The parts of POSIX threads that libraries use even in a program with one thread. */
#include <engine.h>
#include <errno.h>

enum { NORMAL, RECURSIVE, ERROR_CHECKING };

/* The fields that glibc's static initialisers set. */
typedef struct {
  int depth;
  int unused[sizeof(long) == 8 ? 3 : 2];
  int kind;
} pthread_mutex_t;

int pthread_mutexattr_init(int *kind) {
  *kind = NORMAL;
  return 0;
}

int pthread_mutexattr_settype(int *kind, int wanted) {
  *kind = wanted;
  return 0;
}

int pthread_mutexattr_destroy(int *kind) { return 0; }

int pthread_mutex_init(pthread_mutex_t *mutex, const int *kind) {
  *mutex = (pthread_mutex_t){.kind = kind ? *kind : NORMAL};
  return 0;
}

int pthread_mutex_destroy(pthread_mutex_t *mutex) { return mutex->depth ? EBUSY : 0; }

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
  if (mutex->depth && mutex->kind != RECURSIVE)
    return EBUSY;
  mutex->depth++;
  return 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
  if (pthread_mutex_trylock(mutex) == 0)
    return 0;
  if (mutex->kind != ERROR_CHECKING)
    __lodestone_unsupported("waiting for ever on a mutex that this thread holds");
  return EDEADLK;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
  if (mutex->depth == 0)
    return mutex->kind == NORMAL ? 0 : EPERM;
  mutex->depth--;
  return 0;
}

/* Nobody else can hold a lock, or wait. */
static int succeed(void) { return 0; }
ALIAS(pthread_cond_init, succeed);
ALIAS(pthread_cond_signal, succeed);
ALIAS(pthread_cond_broadcast, succeed);
ALIAS(pthread_cond_destroy, succeed);
ALIAS(pthread_rwlock_destroy, succeed);

/* The number of readers, or -1 for a writer. */
typedef int pthread_rwlock_t;

int pthread_rwlock_init(pthread_rwlock_t *lock, const void *attributes) { return *lock = 0; }

int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock) {
  if (*lock < 0)
    return EBUSY;
  ++*lock;
  return 0;
}

int pthread_rwlock_trywrlock(pthread_rwlock_t *lock) {
  if (*lock != 0)
    return EBUSY;
  *lock = -1;
  return 0;
}

int pthread_rwlock_rdlock(pthread_rwlock_t *lock) { return pthread_rwlock_tryrdlock(lock) ? EDEADLK : 0; }

int pthread_rwlock_wrlock(pthread_rwlock_t *lock) {
  if (*lock > 0)
    __lodestone_unsupported("waiting for ever on a lock that this thread holds");
  return pthread_rwlock_trywrlock(lock) ? EDEADLK : 0;
}

int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
  *lock = *lock > 0 ? *lock - 1 : 0;
  return 0;
}

int pthread_once(int *done, void (*function)(void)) {
  if (!*done) {
    *done = 1;
    function();
  }
  return 0;
}

int pthread_setcancelstate(int state, int *old) {
  static int current;
  if (old)
    *old = current;
  current = state;
  return 0;
}

unsigned long pthread_self(void) { return 1; }

int pthread_equal(unsigned long one, unsigned long other) { return one == other; }

static struct {
  unsigned count;
  const void *values[128];
} keys;

/* The main thread's destructors do not run at exit. */
int pthread_key_create(unsigned *key, void (*destructor)(void *)) {
  if (keys.count == COUNT(keys.values))
    __lodestone_unsupported("more than 128 thread-specific keys");
  *key = keys.count++;
  return 0;
}

int pthread_key_delete(unsigned key) { return key < keys.count ? 0 : EINVAL; }

int pthread_setspecific(unsigned key, const void *value) {
  if (key >= keys.count)
    return EINVAL;
  keys.values[key] = value;
  return 0;
}

void *pthread_getspecific(unsigned key) { return key < keys.count ? (void *)keys.values[key] : NULL; }

int sched_yield(void) { return 0; }
