// A listener is closed while a peer waits to be accepted.
//@ options: -- --sym-socket 1
#include <assert.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

int main(void) {
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  listen(listener, 1);
  poll(&(struct pollfd){listener, POLLIN}, 1, -1);
  assert(close(listener) == 0);
}
