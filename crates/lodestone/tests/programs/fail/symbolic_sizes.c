//@ bits: 32 64
#include <klee/klee.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  size_t size = klee_range(0, 20, "size");
  char *block;
  switch (klee_range(0, 6, "case")) {
  case 0:
    block = malloc(size + 1);
    block[size] = 0;
    return block[3] * 0; //~ out-of-bounds
  case 1:
    block = calloc(size + 1, 2);
    return block[2 * size + 1] + block[size == 7 ? 16 : 0]; //~ out-of-bounds
  case 2:
    block = malloc(10);
    memset(block, 1, 10);
    block = realloc(block, size + 1);
    return block[0] + block[9]; //~ out-of-bounds
  case 3: {
    int array[size + 1];
    array[size] = 1;
    return array[size] + (array[size == 4 ? 5 : size] & 0); //~ out-of-bounds
  }
  case 4:
    block = malloc(size + 1);
    klee_make_symbolic(block, size + 1, "text");
    return strlen(block); //~ out-of-bounds
  default:
    block = malloc(size + 1);
    memset(block, 'x', size);
    block[size] = 0;
    klee_assert(strlen(block) == size);
  }
  return 0;
}
