// A thread starts with its parent's signal mask, and then has its own. So it has its own raised signals.
//@ options: --assume signals
//@ bits: 64 32
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static int handled;

static void handle(int number) { handled++; }

static int was_blocked(int how) {
  sigset_t set, old;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  pthread_sigmask(how, &set, &old);
  return sigismember(&old, SIGUSR1);
}

static void *work(void *unused) {
  assert(was_blocked(SIG_UNBLOCK) && handled == 0);
  raise(SIGUSR1);
  assert(handled == 1);
  return NULL;
}

static void *discard(void *unused) {
  signal(SIGUSR1, SIG_IGN);
  signal(SIGUSR1, handle);
  return NULL;
}

int main(void) {
  signal(SIGUSR1, handle);
  assert(!was_blocked(SIG_BLOCK));
  raise(SIGUSR1);
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
  assert(handled == 1 && was_blocked(SIG_UNBLOCK) && handled == 2);

  // Ignoring a signal discards it in every thread.
  was_blocked(SIG_BLOCK);
  raise(SIGUSR1);
  pthread_create(&thread, NULL, discard, NULL);
  pthread_join(thread, NULL);
  assert(was_blocked(SIG_UNBLOCK) && handled == 2);

  assert(alarm(100) == 0 && alarm(0) > 90 && alarm(0) == 0);
  return 0;
}
