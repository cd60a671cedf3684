//@ bits: 32 64
#include <klee/klee.h>
#include <limits.h>

int main(void) {
  int a = klee_int("a"), b = klee_int("b"), least = INT_MIN, minus_one = -1;
  long long wide = LLONG_MIN;
  switch (klee_range(0, 9, "case")) {
  case 0:
    return a / b > 0; //~ division-by-zero division-overflow
  case 1:
    return a % b > 0; //~ division-by-zero division-overflow
  case 2:
    return least / minus_one; //~ division-overflow
  case 3:
    return least % minus_one; //~ division-overflow
  case 4:
    return (unsigned)a / (unsigned)b > 0; //~ division-by-zero
  case 5:
    return wide / (b | 1) > 0; //~ division-overflow
  case 6:
    return 1u << (a & 32); //~ shift
  case 7:
    return a >> minus_one; //~ shift
  default:
    return (1u << (a & 31)) / 3 + a / 7 + (b & 0xffff) / (a | 1) > 0;
  }
}
