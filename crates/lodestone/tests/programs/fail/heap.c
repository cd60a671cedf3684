//@ bits: 32 64
//@ paths: 0 8
#include <klee/klee.h>
#include <stdint.h>
#include <stdlib.h>

static int global;

int main(void) {
  int local = 0, *not_a_block = &local;
  int *block = malloc(2 * sizeof *block), *other;
  switch (klee_range(0, 8, "case")) {
  case 0:
    free(block);
    return *block; //~ use-after-free
  case 1:
    free(block);
    free(block); //~ double-free
  case 2:
    free(block + 1); //~ invalid-free
  case 3:
    free(not_a_block); //~ invalid-free
  case 4:
    not_a_block = &global;
    free(not_a_block); //~ invalid-free
  case 5:
    other = realloc(block, 2 * sizeof *block);
    *block = *other; //~ use-after-free
  case 6:
    free(block);
    return *(int *)((uintptr_t)block + 4); //~ use-after-free
  default:
    free(block);
    other = realloc(block, 100); //~ double-free
  }
  return 0;
}
