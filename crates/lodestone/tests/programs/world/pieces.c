// A read into pieces can be short, and the sizes of those that go to a peer stay symbolic.
//@ options: -- --sym-socket 2
#include <assert.h>
#include <klee/klee.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static char head[200], body[4096];

int main(void) {
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  listen(listener, 1);
  int client = accept(listener, 0, 0);
  struct iovec answer[] = {{head, klee_range(0, sizeof head, "head")}, {body, klee_range(0, sizeof body, "body")}};
  assert(writev(client, answer, 2) == answer[0].iov_len + answer[1].iov_len);
  assert(readv(client, (struct iovec[]){{head, 1}, {body, 1}}, 2) == 2); //~ assertion
}
