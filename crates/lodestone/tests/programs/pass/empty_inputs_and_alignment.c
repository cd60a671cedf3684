// An input of no bytes touches nothing, and arrays and blocks are aligned as they are in a replay.
//@ paths: 2 0
#include <assert.h>
#include <klee/klee.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

int main(void) {
  char odd[3], next[3];
  assert((uintptr_t)odd % 16 == 0 && (uintptr_t)next % 16 == 0);
  size_t uneven = 48;
  char *page = aligned_alloc(4096, 5), *rounded = memalign(uneven, 5);
  assert(page && (uintptr_t)page % 4096 == 0 && rounded && (uintptr_t)rounded % 64 == 0);
  int size = klee_range(0, 3, "size");
  if (size == 0)
    klee_make_symbolic(0, size, "nothing");
  return 0;
}
