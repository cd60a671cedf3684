/* Precedes each file of the shared C library. On a device no value is symbolic, so what the library asks of the engine
 * has a plain answer, which the compiler folds away. */
#pragma once

#include <engine.h>

static inline uint64_t concrete_select(int condition, uint64_t if_true, uint64_t if_false) {
  return condition ? if_true : if_false;
}

#define __lodestone_select concrete_select
#define __lodestone_enumerate(value) ((uint64_t)(value))
#define __lodestone_example(value) ((uint64_t)(value))
#define __lodestone_upper_bound(value) ((uint64_t)(value))
#define __lodestone_accessible(pointer) SIZE_MAX
#define __lodestone_result_used() 1
#define __lodestone_output_wanted() 1
#define __lodestone_approximate(what) ((void)0)
#define check_readable(start, size) ((void)0)
#define klee_is_symbolic(value) 0
#define klee_mark_global(object) ((void)0)
