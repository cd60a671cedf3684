/* Where libstdc++ would print a message and abort, and the rest of what it wants from glibc. */
#include <outside.h>
#include <stdlib.h>
#include <string.h>

void *__cxa_current_exception_type(void);

/* musl has a function of this name too, which takes a locale of its own kind. */
size_t __musl___strftime_l(char *text, size_t size, const char *format, const void *time, const void *locale);
extern const char __c_locale[];

size_t __strftime_l(char *text, size_t size, const char *format, const void *time) {
  return __musl___strftime_l(text, size, format, time, __c_locale);
}

/* The words of the default handler of std::terminate, which scripts/install-libstdc++ sends here. */
static char explanation[1024];

_Noreturn void __lodestone_terminate(void) {
  if (!__cxa_current_exception_type())
    __lodestone_fault("abort", "the program called std::terminate");
  __lodestone_fault("uncaught-exception", *explanation ? explanation : "an exception is not caught");
}

static void explain(const char *text) {
  strncat(explanation, text, sizeof explanation - 1 - strlen(explanation));
}

int __lodestone_explain_termination(const char *text, void *stream) {
  /* The text of a symbolic exception would fork. */
  if (!__lodestone_runs_a_test())
    __lodestone_terminate();
  static size_t part;
  /* The handler's pieces: its opening, the type, a quote, a label, what() and the end of the line. */
  static const char *const ours[] = {"an exception of type `", NULL, "` is not caught", ": ", NULL, ""};
  if (part < COUNT(ours))
    explain(ours[part] ? ours[part] : text);
  part++;
  return 0;
}

/* std::__glibcxx_assert_fail, which the headers call when a container or a smart pointer is misused. */
_Noreturn void _ZSt21__glibcxx_assert_failPKciS0_S0_(const char *file, int line, const char *function,
                                                     const char *condition) {
  const char *kind = "assertion";
  if (strstr(condition, "size") || strstr(condition, "empty") || strstr(condition, "_M_len") || strstr(condition, "_Nm"))
    kind = "out-of-bounds";
  else if (strstr(file, "_ptr"))
    kind = "null-dereference";
  explain("the C++ library requires `");
  explain(condition);
  explain("`");
  __lodestone_fault(kind, explanation);
}
