// What a thread that waits for a peer or a signal must neither hide nor cause.
//@ options: --assume signals,clock -- --sym-socket 1
#include <assert.h>
#include <errno.h>
#include <klee/klee.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static int listener, is_clean;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *serve_once(void *unused) {
  int client = accept(listener, 0, 0);
  assert(client >= 0 || errno == EINVAL);
  return NULL;
}

static void clean(void *unused) { is_clean++; }

static void *leave_early(void *unused) {
  pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, NULL);
  pthread_cleanup_push(clean, NULL);
  pthread_cleanup_push(clean, NULL);
  pthread_cleanup_pop(0);
  pthread_exit(&is_clean);
  pthread_cleanup_pop(0);
}

int main(void) {
  listener = socket(AF_INET, SOCK_STREAM, 0);
  listen(listener, 1);
  int which = klee_choose(4);
  pthread_t thread;
  void *result;
  pthread_create(&thread, NULL, which ? serve_once : leave_early, NULL);
  switch (which) {
  case 0:
    pthread_join(thread, &result);
    assert(is_clean == 1 && result == &is_clean);
    break;
  case 1:
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&lock); //~ deadlock
    break;
  case 2:
    shutdown(listener, SHUT_RDWR);
    pthread_join(thread, NULL);
    break;
  default:
    pause();
  }
}
