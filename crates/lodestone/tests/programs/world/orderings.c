// A relaxed flag orders nothing. With a release and an acquire, or with fences, it does.
//@ options: --assume orderings
#include <assert.h>
#include <klee/klee.h>
#include <pthread.h>
#include <stdatomic.h>

static int which, relaxed, released, fenced;
static atomic_int flag;

static void *publish(void *unused) {
  relaxed = released = fenced = 1;
  if (which == 2)
    atomic_thread_fence(memory_order_release);
  if (which == 1)
    atomic_store_explicit(&flag, 1, memory_order_release);
  else
    atomic_store_explicit(&flag, 1, memory_order_relaxed);
  return NULL;
}

int main(void) {
  which = klee_range(0, 3, "which");
  pthread_t thread;
  pthread_create(&thread, NULL, publish, NULL);
  if (which == 0 && atomic_load_explicit(&flag, memory_order_relaxed))
    assert(relaxed); //~ data-race
  if (which == 1) {
    while (!atomic_load_explicit(&flag, memory_order_acquire)) {
    }
    assert(released);
  }
  if (which == 2 && atomic_load_explicit(&flag, memory_order_relaxed)) {
    atomic_thread_fence(memory_order_acquire);
    assert(fenced);
  }
  return pthread_join(thread, NULL);
}
