/* The part of <klee/klee.h> that only advises the engine, and so does nothing on a device. */
#include <klee/klee.h>

void klee_prefer_cex(void *object, uintptr_t condition) {}
void klee_posix_prefer_cex(void *object, uintptr_t condition) {}
void klee_check_memory_access(const void *address, size_t size) {}
void klee_define_fixed_object(void *address, size_t size) {}
void klee_mark_global(void *object) {}
void klee_set_forking(unsigned enabled) {}
void klee_open_merge(void) {}
void klee_close_merge(void) {}
void klee_print_expr(const char *label, ...) {}
void klee_print_range(const char *label, int value) {}
void klee_warning(const char *message) {}
void klee_warning_once(const char *message) {}
void klee_stack_trace(void) {}

unsigned klee_is_symbolic(uintptr_t value) { return 0; }
unsigned klee_is_replay(void) { return 1; }

float klee_get_valuef(float value) { return value; }
double klee_get_valued(double value) { return value; }
long klee_get_valuel(long value) { return value; }
long long klee_get_valuell(long long value) { return value; }
int32_t klee_get_value_i32(int32_t value) { return value; }
int64_t klee_get_value_i64(int64_t value) { return value; }
