// Inputs and symbolic offsets far apart in one object are cheap. A term for each byte is a gap.
#include <assert.h>
#include <klee/klee.h>

static unsigned char big[1 << 26];

int main(void) {
  klee_make_symbolic(big, 4, "head");
  unsigned char *tail = big + sizeof big - 4, first = big[0];
  tail[big[1] & 3] = 1;
  assert(tail[0] + tail[1] + tail[2] + tail[3] == 1);
  assert(big[0] == first && tail[big[1] & 3] == 1);
  if (first == 1)
    return big[klee_range(0, sizeof big, "index")]; //~ gap limit
  if (first == 2)
    klee_make_symbolic(big, big[2] << 18, "rest"); //~ gap limit
  return 0;
}
