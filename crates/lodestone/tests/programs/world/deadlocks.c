#include <klee/klee.h>
#include <pthread.h>
#include <semaphore.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void *lock_backwards(void *unused) {
  pthread_mutex_lock(&second);
  pthread_mutex_lock(&first);
  pthread_mutex_unlock(&first);
  pthread_mutex_unlock(&second);
  return NULL;
}

static void *wait_without_looking(void *unused) {
  pthread_mutex_lock(&first);
  pthread_cond_wait(&changed, &first); //~ deadlock
  pthread_mutex_unlock(&first);
  return NULL;
}

int main(void) {
  pthread_t thread;
  sem_t empty;
  switch (klee_range(0, 3, "which")) {
  case 0:
    pthread_create(&thread, NULL, lock_backwards, NULL);
    pthread_mutex_lock(&first);
    pthread_mutex_lock(&second); //~ deadlock
    pthread_mutex_unlock(&second);
    pthread_mutex_unlock(&first);
    break;
  case 1:
    pthread_create(&thread, NULL, wait_without_looking, NULL);
    pthread_cond_signal(&changed);
    break;
  default:
    sem_init(&empty, 0, 0);
    return sem_wait(&empty); //~ deadlock
  }
  return pthread_join(thread, NULL);
}
