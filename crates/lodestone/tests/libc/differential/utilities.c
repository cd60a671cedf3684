#include "check.h"
#include <malloc.h>

static int by_tens(const void *a, const void *b) {
  printf("%d:%d ", *(const int *)a, *(const int *)b);
  return *(const int *)a / 10 - *(const int *)b / 10;
}

static int by_remainder(const void *a, const void *b, void *divisor) {
  return *(const int *)a % *(int *)divisor - *(const int *)b % *(int *)divisor;
}

static void sorting(void) {
  int items[12], key = (int)below(60);
  size_t count = below(COUNT(items) + 1);
  EACH(item, items) *item = (int)below(60);
  qsort_r(items, count, sizeof *items, by_remainder, &(int){7});
  dump(items, sizeof items);
  qsort(items, count, sizeof *items, by_tens);
  OFFSET(bsearch(&key, items, count, sizeof *items, by_tens), items);
  dump(items, sizeof items);
}

static void environment(void) {
  const char *name = PICK("A", "B", "AB", "", "A=");
  switch (below(4)) {
  case 0: SHOW(setenv(name, "replaced", 1)); break;
  case 1: SHOW(setenv(name, "kept", 0)); break;
  case 2: SHOW(unsetenv(name)); break;
  default: SHOW(putenv((char *)PICK("A=put", "B=", "AB")));
  }
  TEXT(getenv(name));
  for (char **variable = environ; variable && *variable; variable++)
    TEXT(*variable);
}

int main(void) {
  REPEAT(40) sorting();
  SHOW(clearenv());
  REPEAT(100) environment();

  SHOW(rand());
  unsigned seeds[] = {0, 1, 42, 0x80000000, UINT_MAX};
  EACH(seed, seeds) {
    srand(*seed);
    REPEAT(40) SHOW(round % 2 ? rand() : random());
    REPEAT(3) SHOW(rand_r(seed));
  }

  void *block = NULL;
  SHOW((uintptr_t)memalign(64, 3) % 64 + (uintptr_t)aligned_alloc(256, 256) % 256 + (uintptr_t)valloc(1) % 4096);
  SHOW(posix_memalign(&block, 24, 1));
  SHOW(posix_memalign(&block, 32, 10));
  SHOW(malloc_usable_size(block) >= 10);
  SUCCEEDS(reallocarray(block, SIZE_MAX / 2, 3));
  SUCCEEDS(reallocarray(block, 2, 3));
  SHOW(mallopt(M_TRIM_THRESHOLD, 8192));
  SHOW(malloc_trim(0) >= 0);
}
