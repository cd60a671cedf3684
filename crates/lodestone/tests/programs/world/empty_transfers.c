// A read of no bytes neither waits nor takes a datagram, and writev sends no empty one.
#include <assert.h>
#include <errno.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

int main(void) {
  char bytes[4] = "abc";
  struct iovec nothing = {bytes, 0};
  int ends[2];
  socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends);
  assert(read(ends[0], bytes, 0) == 0 && readv(ends[0], &nothing, 1) == 0);
  assert(writev(ends[1], &nothing, 1) == 0 && recv(ends[0], bytes, 4, 0) == -1 && errno == EAGAIN);
  assert(write(ends[1], bytes, 0) == 0 && recv(ends[0], bytes, 4, 0) == 0);
  assert(write(ends[1], bytes, 3) == 3 && readv(ends[0], &nothing, 1) == 0 && read(ends[0], bytes, 4) == 3);

  int counter = eventfd(0, EFD_NONBLOCK);
  assert(readv(counter, &nothing, 1) == 0 && writev(counter, &nothing, 1) == 0);
  assert(write(counter, &(uint64_t){UINT64_MAX}, 8) == -1 && errno == EINVAL);
}
