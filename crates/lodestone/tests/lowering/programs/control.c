/* Computed goto, setjmp, variable-length arrays, tables made from switches, and empty assembly. */
#include "show.h"
#include <setjmp.h>

OPAQUE int interpret(const char *code) {
  static void *const labels[] = {&&stop, &&add, &&twice};
  static const int distances[] = {0, &&add - &&stop, &&twice - &&stop};
  int value = 1;
  goto *labels[*code++ - '0'];
add:
  value += 3;
  goto *labels[*code++ - '0'];
twice:
  value *= 2;
  goto *(&&stop + distances[*code++ - '0']);
stop:
  return value;
}

static jmp_buf escape;

OPAQUE void descend(int depth) {
  if (depth == 0)
    longjmp(escape, 5);
  descend(depth - 1);
}

OPAQUE int grid(int n) {
  int sum = 0;
  for (int size = 1; size <= n; size++) {
    int cells[size][size + 1];
    for (int i = 0; i < size; i++)
      for (int j = 0; j <= size; j++)
        cells[i][j] = i * j + size;
    sum += cells[size - 1][size] + sizeof cells;
  }
  char *scratch = __builtin_alloca(n);
  memset(scratch, n, n);
  return sum + scratch[n - 1];
}

OPAQUE const char *name_of(int digit) {
  switch (digit) {
  case 0: return "zero";
  case 1: return "one";
  case 2: return "two";
  case 3: return "three";
  case 4 ... 6: return "several";
  default: return "many";
  }
}

OPAQUE int duff(int count) {
  int sum = 0, rounds = (count + 2) / 3;
  switch (count % 3) {
  case 0: do { sum += 1;
  case 2:      sum += 10;
  case 1:      sum += 100;
          } while (--rounds > 0);
  }
  return sum;
}

OPAQUE int barriers(int a, int b) {
  int in_memory = 5, copy;
  __asm__ volatile("" ::: "memory");
  __asm__("" : "+r"(a), "+m"(in_memory), "+r"(b));
  __asm__("# only \"comments\"\n\t/* of both\nkinds */" : "=r"(copy) : "0"(a));
  if (a < 0)
    __asm__ volatile("rdpmc" ::: "eax", "edx");
  return copy * 100 + b * 10 + in_memory;
}

static void clean_up(int *value) { SHOW(*value); }

int main(void) {
  SHOW(interpret("1221210"));
  volatile int rounds = 0;
  if (setjmp(escape) == 5)
    SHOW(rounds + 0);
  if (++rounds < 3)
    descend(4);
  SHOW(grid(4));
  for (int i = -1; i < 8; i++) {
    __attribute__((cleanup(clean_up))) int sum = duff(i + 2);
    puts(name_of(i));
  }
  SHOW(barriers(1, 2));
  return 0;
}
