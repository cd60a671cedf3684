#include <assert.h>
#include <klee/klee.h>
#include <stdint.h>

int main(void) {
  int8_t in;
  klee_make_symbolic(&in, sizeof in, "in");
  int value = in + 40, steps = 0;
  while (value != 1) {
    value = value % 2 ? 3 * value + 1 : value / 2;
    steps++;
  }
  assert(steps != 19); // bug: assertion
  return 0;
}
