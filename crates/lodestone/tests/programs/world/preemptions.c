// Neither bug is a race, and each needs a thread to be stopped at the right moment.
#include <assert.h>
#include <klee/klee.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int balance = 10;
static int *_Atomic cache;

static void *withdraw(void *amount) {
  if (balance >= *(int *)amount)
    balance -= *(int *)amount;
  return NULL;
}

static void *drop_cache(void *unused) {
  if (cache)
    free(atomic_exchange(&cache, NULL));
  return NULL;
}

int main(void) {
  int amount = klee_range(0, 8, "amount");
  pthread_t thread;
  if (amount > 0) {
    pthread_create(&thread, NULL, withdraw, &amount);
    withdraw(&amount);
    pthread_join(thread, NULL);
    assert(balance >= 0); //~ assertion
  } else {
    cache = calloc(1, sizeof *cache);
    pthread_create(&thread, NULL, drop_cache, NULL);
    int *entry = cache;
    pthread_join(thread, NULL);
    return entry ? *entry : 0; //~ use-after-free
  }
}
