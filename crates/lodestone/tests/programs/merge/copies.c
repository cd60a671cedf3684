// Memory that the loop wrote: a copied buffer, a count in a struct, a cursor and a chosen pointer.
//@ bits: 32 64
#include <assert.h>
#include <klee/klee.h>
#include <string.h>

static char small[2], large[8];
struct copier {
  int count;
  char *cursor, *spill;
};

static void copy(struct copier *copier, const char *from) {
  while (*from) {
    *copier->cursor++ = *from++;
    copier->spill = ++copier->count < 3 ? large : small;
  }
  *copier->cursor = 0;
}

int main(void) {
  char text[10], copied[10];
  klee_make_symbolic(text, sizeof text, "text");
  text[9] = 0;
  struct copier copier = {0, copied, large};
  copy(&copier, text);
  assert(copier.cursor == copied + copier.count);
  assert(strcmp(text, copied) == 0);
  return copier.spill[2]; //~ out-of-bounds
}
