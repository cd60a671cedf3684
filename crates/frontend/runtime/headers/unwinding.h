/* The engine's part in unwinding. A frame that waits at a call with a landing pad has a level, which is above zero and
 * grows inwards. */
#pragma once

#include <engine.h>

/* The level of the innermost such frame below this level, or 0. */
size_t __lodestone_landing_below(size_t level);
const struct landing_table *__lodestone_landing_table(size_t level);
/* Leaves all the frames above the level, and goes on at its landing pad. */
_Noreturn void __lodestone_land(size_t level);

#define EACH_LEVEL(level) \
  for (size_t level = __lodestone_landing_below(SIZE_MAX); (level) != 0; (level) = __lodestone_landing_below(level))

struct exception;
struct context;

/* The front end makes one for each landing pad. */
struct landing_table {
  int (*personality)(int version, int actions, uint64_t language, struct exception *, struct context *);
  /* Whether the source has a handler there, and not only destructors. */
  bool catches;
  /* Whether the source allows no exception there. */
  bool terminates;
  unsigned char language_specific_data[];
};
