// The quantifier says exactly what the iterations did: no more about other cells, and no less.
#include <assert.h>
#include <klee/klee.h>

int main(void) {
  char text[12];
  klee_make_symbolic(text, sizeof text, "text");
  char other = klee_int("other");
  int where = klee_range(0, 12, "where"), count = 0;
  while (count < 12 && text[count] == 'a')
    count++;
  assert((count <= 5) | (text[5] == 'a'));
  assert((where >= count) | (text[where] == 'a'));
  assert((where >= count) | (text[where] != other)); //~ assertion
  return text[count];                                //~ out-of-bounds
}
