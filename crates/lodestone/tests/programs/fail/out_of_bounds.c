// An access is checked against its own object, wherever the address lands.
//@ bits: 32 64
#include <klee/klee.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int first[4], second[4];

int main(void) {
  int local[4] = {0}, neighbour[4] = {0};
  char *block = malloc(10);
  long index;
  klee_make_symbolic(&index, sizeof index, "index");
  switch (klee_range(0, 9, "case")) {
  case 0:
    first[((intptr_t)second - (intptr_t)first) / 4] = 1; //~ out-of-bounds
    break;
  case 1:
    return local[((intptr_t)neighbour - (intptr_t)local) / 4]; //~ out-of-bounds
  case 2:
    klee_assume(index > 1000000);
    klee_assume(index < 100000000);
    return local[index]; //~ out-of-bounds
  case 3:
    klee_assume(index < 0);
    return block[index]; //~ out-of-bounds
  case 4:
    klee_assume((unsigned long)index <= 4);
    return first[index]; //~ out-of-bounds
  case 5:
    return *(int *)(block + 7); //~ out-of-bounds
  case 6:
    memcpy(block, local, sizeof local); //~ out-of-bounds
    break;
  case 7:
    memset(block, 0, index & 15); //~ out-of-bounds
    break;
  case 8:
    memset(block, 'x', 10);
    return strlen(block); //~ out-of-bounds
  }
  return 0;
}
