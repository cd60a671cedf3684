/* What the program learns from outside itself: the time, random bytes, its environment, its identity.
 *
 * Unless the user has made it an input, each is fixed to one of several possibilities. A program that relies on that
 * has a gap at that place. */
#pragma once

#include <engine.h>

/* In the order of `Topic` in the crate `cases`. */
enum topic { OF_CLOCK, OF_RANDOM, OF_ENVIRONMENT, OF_PROCESS, OF_FILES, OF_TERMINAL, OF_SIGNALS, OF_NETWORK = 9 };

/* Without STRICT, as under `lodestone klee`, nothing here makes a gap, and the clock moves only in a sleep. */
enum { STRICT = 1, SYMBOLIC_CLOCK = 2, SYMBOLIC_RANDOM = 4, LISTS_ENVIRONMENT = 8 };
unsigned __lodestone_outside(void);

/* The program relies on `what` here. A `%` in that stands for `name`, which may be null. */
void __lodestone_assumption(enum topic topic, const char *what, const char *name);
/* Takes bytes that are all zero. They go on reading as zeros, but the program relies on `what` at the first branch or
 * check that other bytes would change. */
void __lodestone_vary(enum topic topic, const char *what, void *zeros, size_t size);
/* Relies now on whatever `value` depends on, and gives it as a concrete number if it then has only one. */
uint64_t __lodestone_rely_on(uint64_t value);

int __lodestone_is_declared_unset(const char *name);
/* How many instructions this path has run, at least. */
uint64_t __lodestone_executed(void);
/* Whether the inputs are given, so that nothing is symbolic. */
int __lodestone_runs_a_test(void);

/* getenv that makes no gap. `is_known` may be null, and says whether the answer is what the user asked for. */
char *__lodestone_variable(const char *name, bool *is_known);
/* `name` is that of the input, under --sym-random. */
void __lodestone_random_bytes(void *buffer, size_t size, const char *name);
/* The effective user and group, which own the program's files. */
unsigned geteuid(void);
unsigned getegid(void);

/* `usual`, though it could be any number that differs from it in the bits of `mask`. */
static inline uint64_t assumed(enum topic topic, const char *what, uint64_t usual, uint64_t mask) {
  uint64_t change = 0;
  __lodestone_vary(topic, what, &change, sizeof change);
  return usual ^ (change & mask);
}

struct constant {
  bool is_made;
  uint64_t value;
};

/* The same, for a number that stays as it is while the program runs. */
static inline uint64_t assumed_once(struct constant *constant, enum topic topic, const char *what, uint64_t usual,
                                    uint64_t mask) {
  if (!constant->is_made)
    *constant = (struct constant){true, assumed(topic, what, usual, mask)};
  return constant->value;
}
