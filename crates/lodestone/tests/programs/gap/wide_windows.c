// A symbolic offset in a large object is a gap only if the bytes that it can reach are many.
//@ options: --max-memory 256M
#include <assert.h>
#include <klee/klee.h>

enum { MIB = 1 << 20 };
static unsigned char bytes[32 * MIB];

int main(void) {
  unsigned anywhere, bound;
  klee_make_symbolic(&anywhere, sizeof anywhere, "anywhere");
  klee_make_symbolic(&bound, sizeof bound, "bound");
  klee_assume(bound < 100);
  switch (klee_range(0, 7, "case")) {
  case 0: // Only the solver knows how small this offset is.
    bytes[1] = bound;
    klee_assume((anywhere ^ bound) < 64);
    assert(bytes[anywhere] == (anywhere == 1) * bound);
    break;
  case 1:
    bytes[1] = bound;
    klee_assume((anywhere ^ bound) < 64);
    bytes[anywhere] = 0;
    assert(bytes[1] == (anywhere != 1) * bound);
    break;
  case 2:
    assert(bytes[anywhere % (8 * MIB)] == 0);
    break;
  case 3:
    return bytes[anywhere % (32 * MIB)]; //~ gap limit
  case 4:
    klee_make_symbolic(bytes, sizeof bytes, "bytes");
    klee_assume(bytes[anywhere % (32 * MIB)] == 0);
    return 0;
  case 5:
    klee_make_symbolic(bytes, 5 * MIB, "head");
    bytes[6 * MIB + bound] = 1; //~ gap limit
    break;
  case 6:
    bytes[anywhere % (8 * MIB)] = 0;
    break;
  }
  return 0;
}
