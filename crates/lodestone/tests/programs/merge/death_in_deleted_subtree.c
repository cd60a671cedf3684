// The path for 'a' has failed further on by the time that the longer one for 'f' joins it.
#include <assert.h>
#include <klee/klee.h>

static int accepts(char c) {
  for (const char *set = "abcdef"; *set; set++)
    if (*set == c)
      return 1;
  return 0;
}

int main(void) {
  char text[4];
  klee_make_symbolic(text, sizeof text, "text");
  int count = 0;
  while (count < 3 && accepts(text[count])) {
    count++;
    assert(text[count] != '!'); //~ assertion
  }
  assert(count != 3 || text[0] != 'a' || text[1] != 'f'); //~ assertion
  return 0;
}
