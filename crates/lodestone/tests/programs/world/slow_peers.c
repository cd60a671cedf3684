// Each bug needs a peer that has connected, and has not sent yet.
//@ options: -- --sym-socket 1
#include <fcntl.h>
#include <klee/klee.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

int main(void) {
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  listen(listener, 1);
  int client = accept(listener, 0, 0);
  char request[2];
  if (klee_choose(2)) {
    fcntl(client, F_SETFL, O_NONBLOCK);
    request[read(client, request, 1)] = 0; //~ out-of-bounds
  } else {
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1}, sizeof(struct timeval));
    request[recv(client, request, 1, 0)] = 0; //~ out-of-bounds
  }
}
