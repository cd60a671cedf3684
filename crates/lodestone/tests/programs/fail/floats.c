// Each bug needs one particular kind of value, which pinning would miss.
#include <assert.h>
#include <klee/klee.h>
#include <math.h>

int main(void) {
  double x;
  float y;
  klee_make_symbolic(&x, sizeof x, "x");
  klee_make_symbolic(&y, sizeof y, "y");
  assert(x == x); //~ assertion
  assert(x - x == 0); //~ assertion
  if (y > 0 && y < 1e9f)
    assert(y + 1 != y); //~ assertion
  if (x == 0)
    assert(1 / x > 0); //~ assertion
  if (y >= 2 && y <= 3)
    assert((int)y >= 2 && floorf(y) <= 3);
  return 0;
}
