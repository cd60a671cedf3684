// A struct passed by value is a copy, and one returned by value arrives whole.
//@ bits: 32 64
//@ paths: 1 0
#include <assert.h>
#include <klee/klee.h>

struct large {
  int cells[10];
  const char *name;
};
struct pair {
  long first, second;
};
struct mixed {
  double real;
  char tag;
};

static int spoil(struct large copy) {
  copy.cells[3] = -1;
  return copy.cells[4] + copy.name[1];
}
static struct large make_large(int seed) { return (struct large){{0, 1, 2, 3, seed, [9] = 9}, "ab"}; }
static struct pair swap(struct pair pair) { return (struct pair){pair.second, pair.first}; }
static struct mixed make_mixed(char tag) { return (struct mixed){1.5, tag}; }

int main(void) {
  int seed = klee_range(0, 1000, "seed");
  struct large large = make_large(seed);
  assert(spoil(large) == seed + 'b');
  assert(large.cells[3] == 3 && large.cells[4] == seed && large.cells[9] == 9);
  struct pair pair = swap((struct pair){seed, 2});
  assert(pair.first == 2 && pair.second == seed);
  struct mixed mixed = make_mixed(seed);
  assert(mixed.real == 1.5 && mixed.tag == (char)seed);
  return 0;
}
