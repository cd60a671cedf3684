// Blocks that only some inputs lose: by a symbolic index, a symbolic length and a merged loop.
//@ options: --check leak
#include <klee/klee.h>
#include <stdlib.h>
#include <string.h>

static char *table[4], *wiped[1], *dropped, *kept[2];

int main(void) {
  unsigned char in[6];
  klee_make_symbolic(in, sizeof in, "in");
  table[2] = malloc(1); //~ leak
  table[in[0] & 3] = NULL;
  wiped[0] = malloc(1); //~ leak
  memset(wiped, 0, (in[1] == 9) * sizeof wiped);
  kept[in[2] & 1] = malloc(1);
  dropped = malloc(1); //~ leak
  for (int i = 3; i < 6; i++)
    if (in[i] == 7)
      dropped = NULL;
  return 0;
}
