// States that differ in their callers stay apart, and a merged pointer keeps its own object.
#include <assert.h>
#include <klee/klee.h>
#include <string.h>

static int first[2], second[2], third[2], fourth[2];
static int *const tables[] = {first, second, third, fourth};

static void close_region(void) { klee_close_merge(); }

static void two_callers(int *which) {
  klee_open_merge();
  if (*which > 0) {
    close_region();
    assert(*which > 1); //~ assertion
  } else {
    close_region();
    assert(*which < 0); //~ assertion
  }
}

// The addresses are a line in the count, but the objects are not.
static int evenly_spaced_objects(const char *text) {
  int *table = first;
  for (int at = 0; at < 3 && text[at]; at++)
    table = tables[at + 1];
  return table[1];
}

static int overlapping_words(int which, long number) {
  static void *words[2];
  klee_open_merge();
  if (which)
    words[0] = first;
  else
    memcpy((char *)words + 4, &number, sizeof number);
  klee_close_merge();
  return which ? *(int *)words[0] : 0;
}

int main(void) {
  int which = klee_int("which");
  char text[8];
  long number;
  klee_make_symbolic(text, sizeof text, "text");
  klee_make_symbolic(&number, sizeof number, "number");
  switch (klee_range(0, 3, "case")) {
  case 0:
    two_callers(&which);
    return 0;
  case 1:
    return evenly_spaced_objects(text);
  default:
    return overlapping_words(which, number);
  }
}
