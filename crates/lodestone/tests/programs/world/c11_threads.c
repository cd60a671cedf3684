//@ options: --assume clock
#include <assert.h>
#include <threads.h>

static mtx_t lock;
static cnd_t changed;
static once_flag once = ONCE_FLAG_INIT;
static int is_ready, starts;
static const struct timespec past;

static void start(void) { starts++; }

static int produce(void *unused) {
  call_once(&once, start);
  if (mtx_trylock(&lock) != thrd_success && mtx_timedlock(&lock, &past) != thrd_success)
    mtx_lock(&lock);
  is_ready = 1;
  cnd_signal(&changed);
  cnd_broadcast(&changed);
  mtx_unlock(&lock);
  thrd_exit(7);
}

int main(void) {
  thrd_t thread;
  mtx_init(&lock, mtx_timed);
  cnd_init(&changed);
  thrd_create(&thread, produce, 0);
  call_once(&once, start);
  mtx_lock(&lock);
  int waited = is_ready ? thrd_success : cnd_timedwait(&changed, &lock, &past);
  while (!is_ready)
    cnd_wait(&changed, &lock);
  mtx_unlock(&lock);
  int status;
  thrd_join(thread, &status);
  assert(status == 7 && starts == 1);
  assert(waited == thrd_success); //~ assertion
}
