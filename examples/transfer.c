/* Two threads move money between two accounts. Large amounts are sent back, and that takes the locks in the other order. */
#include <klee/klee.h>
#include <pthread.h>

static struct account {
  pthread_mutex_t lock;
  int balance;
} accounts[2] = {{PTHREAD_MUTEX_INITIALIZER, 500}, {PTHREAD_MUTEX_INITIALIZER, 500}};

static void transfer(struct account *from, struct account *to, int amount) {
  pthread_mutex_lock(&from->lock);
  pthread_mutex_lock(&to->lock);
  from->balance -= amount;
  to->balance += amount;
  pthread_mutex_unlock(&to->lock);
  pthread_mutex_unlock(&from->lock);
}

static void *refund(void *amount) {
  if (*(int *)amount > 100)
    transfer(&accounts[1], &accounts[0], *(int *)amount);
  return 0;
}

int main(void) {
  int amount = klee_range(0, 102, "amount");
  pthread_t thread;
  pthread_create(&thread, 0, refund, &amount);
  transfer(&accounts[0], &accounts[1], amount);
  return pthread_join(thread, 0);
}
