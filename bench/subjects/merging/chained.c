/* Three chained scans of one string of symbolic size: blanks, then a word, then a number.
   CAP bounds the length. The assertion holds, so every path must be explored to prove it. */
#include <assert.h>
#include <klee/klee.h>
#include <stdlib.h>

#ifndef CAP
#define CAP 150
#endif

static size_t count_blanks(const char *text) {
  size_t count = 0;
  while (text[count] == ' ' || text[count] == '\t')
    count++;
  return count;
}

static size_t count_letters(const char *text) {
  size_t count = 0;
  while (text[count] >= 'a' && text[count] <= 'z')
    count++;
  return count;
}

static size_t count_digits(const char *text) {
  size_t count = 0;
  while (text[count] >= '0' && text[count] <= '9')
    count++;
  return count;
}

int main(void) {
  size_t length;
  klee_make_symbolic(&length, sizeof length, "length");
  klee_assume(length <= CAP);
  char *text = malloc(length + 1);
  klee_make_symbolic(text, length + 1, "text");
  text[length] = 0;

  size_t blanks = count_blanks(text);
  size_t letters = count_letters(text + blanks);
  size_t digits = count_digits(text + blanks + letters);
  assert(blanks + letters + digits <= length);
  free(text);
  return 0;
}
