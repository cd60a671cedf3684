/* Pseudo-random numbers in glibc's sequences, so that a native replay draws the same ones. */
#include <scheduler.h>
#include <stdlib.h>

/* x[n] = x[n - 31] + x[n - 3] */
enum { LONG_LAG = 31, SHORT_LAG = 3, DISCARDED = 10 * LONG_LAG };

static struct {
  /* The history is filled from the seed when the first number is drawn. */
  bool is_filled;
  /* Whether the program has chosen one sequence, which --sym-random then leaves alone. */
  bool is_chosen;
  unsigned seed;
  unsigned oldest;
  uint32_t history[LONG_LAG];
} generator;

static uint32_t step(void) {
  unsigned oldest = generator.oldest;
  generator.oldest = (oldest + 1) % LONG_LAG;
  return generator.history[oldest] += generator.history[(oldest + LONG_LAG - SHORT_LAG) % LONG_LAG];
}

static void fill(unsigned seed) {
  int64_t value = (int32_t)(seed + (seed == 0));
  for (unsigned i = 0; i < LONG_LAG; i++) {
    generator.history[i] = (uint32_t)value;
    value = value * 16807 % INT32_MAX;
    value += choose(value < 0, INT32_MAX, 0);
  }
  generator.is_filled = true;
  generator.oldest = SHORT_LAG;
  for (unsigned i = 0; i < DISCARDED; i++)
    step();
}

void srand(unsigned seed) {
  generator.seed = seed;
  generator.is_filled = false;
  generator.is_chosen = !klee_is_symbolic(seed);
}
ALIAS(srandom, srand);

static int draw(void) {
  __lodestone_expect_order(&generator, true, "the order in which threads call rand, taken to be one of several");
  if (!generator.is_filled)
    fill((unsigned)__lodestone_rely_on(generator.seed));
  return (int)(step() >> 1);
}

int rand(void) {
  if (!(__lodestone_outside() & SYMBOLIC_RANDOM))
    return draw();
  /* A test has every number, since a run of it cannot tell where the seed came from. */
  int value;
  if (generator.is_chosen && !__lodestone_runs_a_test()) {
    value = draw();
    __lodestone_record(&value, sizeof value, "rand");
  } else {
    klee_make_symbolic(&value, sizeof value, "rand");
  }
  return value & RAND_MAX;
}

long random(void) { return rand(); }

int rand_r(unsigned *seed) {
  unsigned result = 0;
  for (int part = 0; part < 3; part++) {
    *seed = *seed * 1103515245 + 12345;
    result = result << 10 ^ (*seed >> 16) % (part ? 1024 : 2048);
  }
  return (int)result;
}
