// Inner loops and a region opened by hand run inside the open region, and a later loop gets a
// counter of its own.
#include <assert.h>
#include <klee/klee.h>

int main(void) {
  char text[7];
  klee_make_symbolic(text, sizeof text, "text");
  text[6] = 0;
  int at = 0, words = 0;
  klee_open_merge();
  while (words < 2 && text[at]) {
    klee_open_merge();
    while (text[at] == ' ')
      at++;
    klee_close_merge();
    while (text[at] > ' ')
      at++;
    words++;
  }
  klee_close_merge();
  int end = at;
  while (text[end])
    end++;
  assert(at <= end && end <= 6);
  assert(words != 2 || at != 3 || end != 5); //~ assertion
  return 0;
}
