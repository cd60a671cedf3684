// Each path's length is concrete, so merging must not cut it at the capacity, nor pin it.
#include <klee/klee.h>
#include <math.h>
#include <stdlib.h>

int main(void) {
  char text[13];
  klee_make_symbolic(text, sizeof text, "text");
  text[12] = 0;
  unsigned length = 0;
  while (text[length])
    length++;
  char *rows = malloc(100 * length + 1);
  rows[0] = 1;
  if (length == 11)
    rows[1101] = 1; //~ out-of-bounds
  free(rows);
  if (pow(2, length) == 128)
    abort(); //~ abort
  return 0;
}
