/* Pseudo-random numbers in glibc's sequences, so that a native replay draws the same ones. */
#include <engine.h>
#include <stdlib.h>

/* x[n] = x[n - 31] + x[n - 3] */
enum { LONG_LAG = 31, SHORT_LAG = 3, DISCARDED = 10 * LONG_LAG };

static struct {
  bool seeded;
  unsigned oldest;
  uint32_t history[LONG_LAG];
} generator;

static uint32_t step(void) {
  unsigned oldest = generator.oldest;
  generator.oldest = (oldest + 1) % LONG_LAG;
  return generator.history[oldest] += generator.history[(oldest + LONG_LAG - SHORT_LAG) % LONG_LAG];
}

void srand(unsigned seed) {
  int64_t value = (int32_t)(seed + (seed == 0));
  for (unsigned i = 0; i < LONG_LAG; i++) {
    generator.history[i] = (uint32_t)value;
    value = value * 16807 % INT32_MAX;
    value += choose(value < 0, INT32_MAX, 0);
  }
  generator.seeded = true;
  generator.oldest = SHORT_LAG;
  for (unsigned i = 0; i < DISCARDED; i++)
    step();
}
ALIAS(srandom, srand);

int rand(void) {
  if (!generator.seeded)
    srand(1);
  return (int)(step() >> 1);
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
