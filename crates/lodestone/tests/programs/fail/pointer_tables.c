// A pointer that was chosen by an input still knows its object.
//@ bits: 32 64
//@ paths: 6 3
#include <klee/klee.h>

static char one[1], two[2], four[4];
struct row {
  int length;
  char *cells;
};

int main(void) {
  char *table[3] = {one, two, four};
  struct row rows[2] = {{1, one}, {4, four}};
  unsigned char which, at;
  klee_make_symbolic(&which, 1, "which");
  klee_make_symbolic(&at, 1, "at");
  klee_assume(at < 4);
  if (which < 3)
    return table[which][at]; //~ out-of-bounds
  if (which < 5) {
    struct row row = rows[which - 3];
    return row.cells[at]; //~ out-of-bounds
  }
  return 0;
}
