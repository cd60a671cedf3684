#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <klee/klee.h>
#include <math.h>
int main(void) {
  uint8_t in; klee_make_symbolic(&in, sizeof in, "in");
  int digits[2] = {0};
  double square = pow(in, 2);
  assert(square == in * in);
  if (in) digits[(int)log10(in)]++; //~ out-of-bounds
  return 0;
}
