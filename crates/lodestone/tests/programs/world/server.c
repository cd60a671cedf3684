//@ options: -- --sym-socket 32
#include <string.h>

#include <netinet/in.h>
#include <sys/socket.h>
int main(void) {
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = {AF_INET, htons(7000), {htonl(INADDR_LOOPBACK)}};
  if (bind(listener, (void *)&address, sizeof address) || listen(listener, 1))
    return 1;
  unsigned char packet[32], name[8];
  if (recv(accept(listener, 0, 0), packet, sizeof packet, MSG_WAITALL) < 32)
    return 0;
  if (packet[0] == 'P' && packet[1] < 30)
    memcpy(name, packet + 2, packet[1]); //~ out-of-bounds
  return 0;
}
