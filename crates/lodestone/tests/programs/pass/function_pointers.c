// A symbolic function pointer forks over its feasible targets only.
//@ bits: 32 64
//@ paths: 2 0
#include <klee/klee.h>
#include <stdlib.h>

static int one(void) { return 1; }
static int two(void) { return 2; }
static int excluded(void) { abort(); }
static int (*const table[])(void) = {one, two, one, excluded};

int main(void) { return table[klee_range(0, 3, "index")](); }
