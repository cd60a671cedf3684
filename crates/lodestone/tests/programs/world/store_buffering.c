// A processor may let both loads give zero. That outcome is not explored, and the run says so.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int flags[2];
static int seen[2];

static void *work(void *argument) {
  int own = argument != NULL;
  atomic_store_explicit(&flags[own], 1, memory_order_release);
  seen[own] = atomic_load_explicit(&flags[!own], memory_order_acquire); //~ gap assumption
  return NULL;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, &thread);
  work(NULL);
  pthread_join(thread, NULL);
  assert(seen[0] || seen[1]);
}
