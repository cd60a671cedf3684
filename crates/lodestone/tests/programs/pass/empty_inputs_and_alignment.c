// An input of no bytes touches nothing, and byte arrays are aligned as they are in a replay.
//@ paths: 2 0
#include <assert.h>
#include <klee/klee.h>
#include <stdint.h>

int main(void) {
  char odd[3], next[3];
  assert((uintptr_t)odd % 16 == 0 && (uintptr_t)next % 16 == 0);
  int size = klee_range(0, 3, "size");
  if (size == 0)
    klee_make_symbolic(0, size, "nothing");
  return 0;
}
