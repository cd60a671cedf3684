// No member left after one or four iterations, so the merged state must not have.
#include <assert.h>
#include <klee/klee.h>

int main(void) {
  char text[12];
  klee_make_symbolic(text, sizeof text, "text");
  klee_assume((text[1] == 'a') & (text[4] == 'a'));
  text[11] = 0;
  int count = 0;
  while (text[count] == 'a')
    count++;
  assert(count != 1 && count != 4);
  assert(count != 3); //~ assertion
  return 0;
}
