#include <klee/klee.h>
#include <pthread.h>

static int table[4];
static void *work(void *index) {
  table[*(int *)index] = 1; //~ out-of-bounds
  return 0;
}
int main(void) {
  int index = klee_range(0, 5, "index");
  pthread_t thread;
  pthread_create(&thread, 0, work, &index);
  pthread_join(thread, 0);
  return 0;
}
