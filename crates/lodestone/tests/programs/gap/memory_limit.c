// A path that fills memory in few instructions is stopped at the limit.
//@ options: --max-memory 300M
//@ replay: no, it would fill memory natively too
#include <stdlib.h>
#include <string.h>

static char pattern[1 << 22];

int main(void) {
  memset(pattern, 1, sizeof pattern);
  // clang-format off
  for (;;) memcpy(malloc(sizeof pattern), pattern, sizeof pattern); //~ gap limit
  // clang-format on
}
