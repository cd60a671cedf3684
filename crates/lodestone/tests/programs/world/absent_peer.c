#include <netinet/in.h>
#include <pthread.h>
#include <sys/socket.h>

static void *serve(void *unused) {
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  listen(listener, 1);
  accept(listener, 0, 0); //~ gap assumption
  return 0;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, serve, 0);
  return pthread_join(thread, 0);
}
