// One path for each target block, however many values lead to it.
//@ paths: 4 0
#include <klee/klee.h>

int main(void) {
  int value = klee_int("value");
  klee_assume(value != 50);
  switch (value) {
  case 1:
  case 2:
  case 3:
  case 20:
  case -1:
    return 1;
  case 10:
    return 2;
  case 50:
    return 3;
  case 0x7fffffff:
    return 4;
  default:
    return 0;
  }
}
