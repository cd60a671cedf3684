/* The running example of "State Merging with Quantifiers in Symbolic Execution" (FSE 2023): the
   length of a buffer's prefix that is made of characters of SET. CAP bounds the buffer's size.
   With the defaults, the loop ends in 7 states without merging, 1 with standard merging and 2 with
   quantified merging. */
#include <klee/klee.h>
#include <stdlib.h>

#ifndef CAP
#define CAP 3
#endif
#ifndef SET
#define SET "a"
#endif

static int memspn(const char *buffer, size_t size, const char *set) {
  int count = 0;
  const char *candidate = set;
  while (*candidate && (size_t)count < size) {
    if (*candidate == buffer[count]) {
      count++;
      candidate = set;
    } else {
      candidate++;
    }
  }
  return count;
}

int main(void) {
  size_t size;
  klee_make_symbolic(&size, sizeof size, "size");
  klee_assume(size <= CAP);
  char *buffer = malloc(size);
  klee_make_symbolic(buffer, size, "buffer");
  int count = memspn(buffer, size, SET);
  free(buffer);
  return count;
}
