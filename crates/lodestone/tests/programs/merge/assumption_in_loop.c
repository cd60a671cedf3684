// Constraints that are not branches belong to the merged condition too.
#include <assert.h>
#include <klee/klee.h>

int main(void) {
  unsigned char text[10], divisor[10];
  klee_make_symbolic(text, sizeof text, "text");
  klee_make_symbolic(divisor, sizeof divisor, "divisor");
  int count = 0;
  for (; count < 9 && text[count] != 0; count++) {
    klee_assume(text[count] < 100);
    (void)(100 / divisor[count]); //~ division-by-zero
  }
  if (count > 2)
    assert(text[2] < 100 && divisor[1] != 0);
  assert(count != 2 || text[2] != 0 || divisor[2] != 0); //~ assertion
  return 0;
}
