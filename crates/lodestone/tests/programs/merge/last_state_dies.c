// The states that wait at the exit go on although the last one in the loop never joins them.
#include <assert.h>
#include <klee/klee.h>

int main(void) {
  char text[10];
  klee_make_symbolic(text, sizeof text, "text");
  int count = 0;
  while (text[count]) //~ out-of-bounds
    count++;
  assert(count != 4); //~ assertion
  return 0;
}
