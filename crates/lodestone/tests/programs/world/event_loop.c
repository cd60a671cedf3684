// A server that never ends. Its bug needs a datagram and then a connection.
//@ options: -- --sym-socket 2
#include <assert.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static int open_port(int type) {
  int descriptor = socket(AF_INET, type, 0);
  struct sockaddr_in address = {AF_INET, htons(7000)};
  bind(descriptor, (void *)&address, sizeof address);
  return descriptor;
}

static struct pollfd ports[2];
static char request[2];

int main(void) {
  ports[0] = (struct pollfd){open_port(SOCK_DGRAM), POLLIN};
  ports[1] = (struct pollfd){open_port(SOCK_STREAM), POLLIN};
  listen(ports[1].fd, 1);
  for (int is_unlocked = 0; poll(ports, 2, -1) > 0; request[0] = request[1] = 0) {
    if (ports[0].revents && recv(ports[0].fd, request, 2, 0) == 2 && request[0] == 'U')
      is_unlocked = 1;
    if (ports[1].revents) {
      int client = accept(ports[1].fd, 0, 0);
      if (read(client, request, 2) == 2 && is_unlocked)
        assert(request[1] != '!'); //~ assertion
      close(client);
    }
  }
}
