// A symbolic offset may range over 4 MiB of anything.
#include <klee/klee.h>

static unsigned char bytes[4 << 20];

int main(void) {
  unsigned index = klee_int("index");
  bytes[1] = index;
  volatile unsigned char byte = bytes[index % sizeof bytes];
  return 0;
}
