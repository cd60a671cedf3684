//@ options: --assume orderings
#include <klee/klee.h>
#include <pthread.h>
#include <string.h>

static int counter, guarded_twice, slots[4];
static struct { char first, second; } neighbours;
static char text[8];
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static int which, slot, under_readers;

static void *work(void *unused) {
  switch (which) {
  case 0:
    counter++; //~ data-race
    break;
  case 1:
    pthread_mutex_lock(&locks[0]);
    guarded_twice = 1; //~ data-race
    pthread_mutex_unlock(&locks[0]);
    break;
  case 2:
    slots[slot] = 1; //~ data-race
    break;
  case 3:
    neighbours.first = 1;
    break;
  case 4:
    memcpy(text, "abcdefg", sizeof text); //~ data-race
    break;
  case 5:
    pthread_rwlock_rdlock(&shared);
    under_readers = 1; //~ data-race
    pthread_rwlock_unlock(&shared);
    break;
  }
  return NULL;
}

int main(void) {
  which = klee_range(0, 6, "which");
  slot = klee_range(0, 4, "slot");
  if (which == 5)
    pthread_rwlock_rdlock(&shared);
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  int seen = 0;
  switch (which) {
  case 0:
    counter++;
    break;
  case 1:
    pthread_mutex_lock(&locks[1]);
    guarded_twice = 2;
    pthread_mutex_unlock(&locks[1]);
    break;
  case 2:
    slots[3] = 2;
    break;
  case 3:
    neighbours.second = 2;
    break;
  case 4:
    seen = text[5];
    break;
  case 5:
    under_readers = 2;
    break;
  }
  if (which == 5)
    pthread_rwlock_unlock(&shared);
  pthread_join(thread, NULL);
  return seen > 200;
}
