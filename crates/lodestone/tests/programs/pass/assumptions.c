// An excluded path is neither completed nor failed, and is no gap.
//@ paths: 1 0
#include <klee/klee.h>

int main(void) {
  int value = klee_int("value");
  klee_assume(value > 10 && value < 20);
  if (value == 15)
    klee_assume(value == 16);
  return 100 / (value - 15);
}
