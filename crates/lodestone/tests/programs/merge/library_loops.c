// Loops of the C library, over a string of symbolic size.
#include <assert.h>
#include <klee/klee.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  size_t size = klee_range(0, 9, "size");
  char *text = malloc(size + 1);
  klee_make_symbolic(text, size + 1, "text");
  text[size] = 0;
  char *equals = strchr(text + strspn(text, " \t"), '=');
  if (!equals)
    return 0;
  assert(strlen(equals + 1) < size);
  return equals[2]; //~ out-of-bounds
}
