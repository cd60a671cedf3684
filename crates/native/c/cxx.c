/* What makes a C++ program end natively as it did in the run. This file follows library.c. A C program links none of
 * the weak functions that it declares. */

typedef void terminate_handler(void);

WEAK terminate_handler *set_terminate(terminate_handler *) __asm__("_ZSt13set_terminatePFvvE");
WEAK void *__cxa_current_exception_type(void);
WEAK void throw_bad_alloc(void) __asm__("_ZSt17__throw_bad_allocv");
WEAK void *new_or_null(size_t size, const void *nothrow) __asm__("_ZnwmRKSt9nothrow_t");
WEAK void *new_array_or_null(size_t size, const void *nothrow) __asm__("_ZnamRKSt9nothrow_t");

static terminate_handler *usual_terminate;

static void report_termination(void) {
  if (__cxa_current_exception_type())
    report("fault: uncaught-exception");
  usual_terminate();
}

/* Before the server's constructor, which may run a case itself. */
__attribute__((constructor(100))) static void watch_termination(void) {
  if (set_terminate)
    usual_terminate = set_terminate(report_termination);
}

void precondition_fails(const char *file, int line, const char *function,
                        const char *condition) __asm__("_ZSt21__glibcxx_assert_failPKciS0_S0_");

WEAK void precondition_fails(const char *file, int line, const char *function, const char *condition) {
  dprintf(STDERR_FILENO, "%s:%d: %s requires `%s`\n", file, line, function, condition);
  __lodestone_replay_fault("a misuse of the C++ library");
}

/* The sanitizers' `new` ends the program where the real one throws. The linker sends the program's calls here, unless
 * it has operators of its own. */
static void *or_throw(void *object) {
  if (!object)
    throw_bad_alloc();
  return object;
}

void *__wrap__Znwm(size_t size) { return or_throw(new_or_null(size, "")); }

void *__wrap__Znam(size_t size) { return or_throw(new_array_or_null(size, "")); }
