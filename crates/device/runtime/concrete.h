/* Precedes each file of the shared C library. On a device no value is symbolic, so what the library asks of the engine
 * has a plain answer, which the compiler folds away. */
#pragma once

#include <engine.h>

static inline uint64_t concrete_select(int condition, uint64_t if_true, uint64_t if_false) {
  return condition ? if_true : if_false;
}

/* These are declared after this file, which a macro would spoil. */
static inline unsigned __lodestone_outside(void) { return 0; }
static inline void __lodestone_assumption(unsigned topic, const char *what, const char *name) {}
static inline void __lodestone_vary(unsigned topic, const char *what, void *zeros, size_t size) {}
static inline uint64_t __lodestone_rely_on(uint64_t value) { return value; }
static inline int __lodestone_is_declared_unset(const char *name) { return 0; }
static inline uint64_t __lodestone_executed(void) { return 0; }
static inline int __lodestone_runs_a_test(void) { return 1; }
static inline int __lodestone_is_threaded(void) { return 0; }
static inline int __lodestone_is_called_by_program(void) { return 0; }
static inline void __lodestone_acquire(const void *object) {}
static inline void __lodestone_expect_order(const void *object, int writes, const char *what) {}
static inline void __lodestone_release(const void *object) {}
static inline void __lodestone_touch(const void *object) {}
static inline void __lodestone_look_back(void) {}
static inline int __lodestone_may_try_locks(void) { return 0; }
static inline _Noreturn void __lodestone_end_thread(void) { __lodestone_unsupported("threads"); }
static inline int __lodestone_spawn(void (*function)(void *), void *argument) { __lodestone_unsupported("threads"); }

/* No other thread can end a wait. An `until` of 1 waits for the word to be set, and the others for it to be zero. */
static inline void __lodestone_await(const void *object, unsigned manner, const int *word, unsigned until) {
  if (word && (*word != 0) != (until == 1))
    __lodestone_unsupported("threads");
}

#define __lodestone_fault(kind, ...) __builtin_trap()
#define __lodestone_select concrete_select
#define __lodestone_enumerate(value) ((uint64_t)(value))
#define __lodestone_example(value) ((uint64_t)(value))
#define __lodestone_upper_bound(value) ((uint64_t)(value))
#define __lodestone_accessible(pointer) SIZE_MAX
#define __lodestone_result_used() 1
#define __lodestone_rounding(mode) ((void)(mode), 0)
#define __lodestone_output_wanted() 1
#define __lodestone_approximate(what) ((void)0)
#define __lodestone_may_overlap(to, from) 0
#define __lodestone_check_apart(to, from, size) ((void)0)
#define __lodestone_check_initialised(bytes, size) ((void)0)
#define __lodestone_protect(start, size, is_readable, is_writable) 1
#define __lodestone_exit_from_harness() ((void)0)
#define __lodestone_expect_range(least, count) ((void)0)
#define check_readable(start, size) ((void)0)
#define klee_is_symbolic(value) 0
#define klee_mark_global(object) ((void)0)
