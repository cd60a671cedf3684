/* The interface between a program and Lodestone, under the names that KLEE gave it. */
#ifndef KLEE_H
#define KLEE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Inputs. A test lists them by name, in the order in which its path made them. */

/* Lets the `size` bytes at `address` hold any value. */
void klee_make_symbolic(void *address, size_t size, const char *name);
/* Any int. */
int klee_int(const char *name);
/* Any int from `low` up to, but not including, `high`. A range of one value makes no input. */
int klee_range(int low, int high, const char *name);
/* Any number below `count`. */
uintptr_t klee_choose(uintptr_t count);

/* Constraints. */

/* Keeps only the inputs for which `condition` is not zero. `&&` and `||` fork; `&` and `|` do not. */
void klee_assume(uintptr_t condition);
/* Asks for a test in which `condition` holds, if the path allows it. */
void klee_prefer_cex(void *object, uintptr_t condition);
/* The same, but heeded only when readable inputs were asked for. */
void klee_posix_prefer_cex(void *object, uintptr_t condition);

/* Ending a path. */

/* Reports an abort. */
__attribute__((__noreturn__)) void klee_abort(void);
/* Ends the path without a test. */
__attribute__((__noreturn__)) void klee_silent_exit(int status);
/* Reports a bug of your own kind. `suffix` names its file under `lodestone klee`. */
__attribute__((__noreturn__)) void klee_report_error(const char *file, int line, const char *message,
                                                     const char *suffix);

/* The C library's own failure routine, so that a native build needs nothing more. */
#ifdef __cplusplus
__attribute__((__noreturn__)) void __assert_fail(const char *, const char *, unsigned, const char *) throw();
#else
__attribute__((__noreturn__)) void __assert_fail(const char *, const char *, unsigned, const char *);
#endif
/* Like assert, but NDEBUG does not remove it. */
#define klee_assert(condition) \
  ((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __extension__ __PRETTY_FUNCTION__))

/* Values. */

/* Each pins `value` to one of its possibilities. If it had others, the run records a gap. */
float klee_get_valuef(float value);
double klee_get_valued(double value);
long klee_get_valuel(long value);
__extension__ long long klee_get_valuell(long long value);
int32_t klee_get_value_i32(int32_t value);
int64_t klee_get_value_i64(int64_t value);

/* Whether `value` depends on an input. */
unsigned klee_is_symbolic(uintptr_t value);
/* Whether a test is being replayed. */
unsigned klee_is_replay(void);
/* The size of the object that `pointer` points into. */
size_t klee_get_obj_size(void *pointer);
/* The current errno. */
int klee_get_errno(void);

/* Memory. */

/* Makes the `size` bytes at a fixed address accessible, as for a device's registers. */
void klee_define_fixed_object(void *address, size_t size);
/* Reports a bug unless all `size` bytes at `address` are accessible. */
void klee_check_memory_access(const void *address, size_t size);
/* Treats a heap object as a global. */
void klee_mark_global(void *object);

/* Exploration. */

/* While forking is off, a path follows only one side of each branch. */
void klee_set_forking(unsigned enabled);
/* Bracket a region whose paths may be merged at its end. */
void klee_open_merge(void);
void klee_close_merge(void);

/* Diagnostics, on the tool's standard error. */

void klee_print_expr(const char *label, ...);
void klee_print_range(const char *label, int value);
void klee_warning(const char *message);
void klee_warning_once(const char *message);
void klee_stack_trace(void);

#ifdef __cplusplus
}
#endif

#endif
