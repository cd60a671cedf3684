/* Programs that never end, for bench/limits.py. KIND chooses one. */
#include <klee/klee.h>
#include <stdlib.h>
#include <string.h>

/* Forks on a new input in every round. */
static void inputs(void) {
  for (volatile int count = 0;;)
    if (klee_int("x") > 0)
      count++;
}

/* Has 2^200 paths, each with memory of its own. */
static void tree(void) {
  static char choices[200];
  klee_make_symbolic(choices, sizeof choices, "choices");
  for (int i = 0; i < 200; i++)
    if (choices[i] > 0)
      strcpy(malloc(64), "a block that only the paths below this one have");
}

/* Makes new terms without forking. */
static void terms(void) {
  for (unsigned x = klee_int("x"), i = 0;; i++) {
    volatile unsigned product = x * i + i;
    (void)product;
  }
}

/* Never repeats a state, which would be a hang and end the run. */
static void concrete(void) {
  for (volatile unsigned long i = 0;; i++) {
  }
}

/* Asks for the factors of a prime. */
static void query(void) {
  unsigned long factors[2];
  klee_make_symbolic(factors, sizeof factors, "factors");
  unsigned __int128 product = (unsigned __int128)factors[0] * factors[1];
  if ((product == 9223372036854775783U) & (factors[0] > 1) & (factors[1] > 1))
    abort();
}

/* Fills objects of a gigabyte, and copies between them. */
static void huge(void) {
  char *from = malloc(1 << 30), *to = malloc(1 << 30);
  for (int round = 1;; round++) {
    memset(from, round, 1 << 30);
    memcpy(to + 1, from, 1 << 24);
  }
}

int main(void) { KIND(); }
