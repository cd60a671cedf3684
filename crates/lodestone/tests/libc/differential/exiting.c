/* Each way to end the process is taken from within the one before, so that one run shows them all. */
#include "check.h"
#include <err.h>
#include <stdarg.h>

int __cxa_atexit(void (*)(void *), void *, void *);

static void end_with_list(void (*end)(int, const char *, va_list), const char *format, ...) {
  va_list list;
  va_start(list, format);
  end(4, format, list);
}

static void by_errx(void) { errx(2, "second"); }
static void by_verr(void) { end_with_list(verr, "third"); }
static void by_verrx(void) { end_with_list(verrx, "fourth"); }
static void show_status(int status, void *text) { printf("%s %d\n", (char *)text, status); }
static void show_text(void *text) { puts(text); }
static void added_late(void) { puts("added late"); }
static void add_another(void) { atexit(added_late); }

static void quickly(void) {
  puts("quickly");
  fflush(stdout);
}

__attribute__((constructor)) static void construct(void) { puts("constructor"); }

__attribute__((destructor)) static void destruct(void) {
  puts("destructor");
  quick_exit(0);
}

int main(void) {
  if (!freopen("/dev/null", "w", stderr))
    exit(1);
  at_quick_exit(quickly);
  void (*endings[])(void) = {by_verrx, by_verr, by_errx, add_another};
  EACH(ending, endings) {
    atexit(*ending);
    on_exit(show_status, "status");
  }
  __cxa_atexit(show_text, "with an argument", NULL);
  err(1, "first");
}
