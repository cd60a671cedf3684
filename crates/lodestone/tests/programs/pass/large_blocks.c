// Fills and copies of many pages, and a size that the path has fixed above what malloc gives.
//@ paths: 2 0
#include <assert.h>
#include <klee/klee.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 200000 };
static char from[SIZE], to[SIZE];

int main(void) {
  memset(from + 3, 7, SIZE - 5);
  from[70000] = 8;
  assert(from[2] == 0 && from[3] == 7 && from[70064] == 7);
  assert(from[SIZE - 3] == 7 && from[SIZE - 2] == 0);
  memcpy(to + 1, from + 2, SIZE - 2);
  assert(to[1] == 0 && to[2] == 7 && to[65535] == 7 && to[69999] == 8);
  assert(to[SIZE - 4] == 7 && to[SIZE - 3] == 0);

  size_t size = klee_range(0, 2, "size");
  if (size)
    assert(!malloc(size << 60));
  return 0;
}
