#include <assert.h>
#include <errno.h>
#include <klee/klee.h>
#include <math.h>

int main(void) {
  float x;
  klee_make_symbolic(&x, sizeof x, "x");
  sqrtf(x);
  assert(errno != EDOM); //~ assertion
  assert(!(x < 0));
}
