#include "check.h"
#include <float.h>
#include <math.h>
#include <stdarg.h>

/* Each way of printing has its own path through the library: shown, stored, and cut short. */
#define PRINT(...)                                                  \
  do {                                                              \
    char whole[6000], part[6] = "#####";                            \
    int shown = printf(__VA_ARGS__);                                \
    int stored = sprintf(whole, __VA_ARGS__);                       \
    int cut = snprintf(part, below(sizeof part), __VA_ARGS__);      \
    printf("|%s|%s|%d %d %d\n", whole, part, shown, stored, cut);   \
  } while (0)

static const char *random_format(const char *size, const char *letters) {
  static char format[32];
  char flags[4];
  random_text(flags, sizeof flags, "-+ #0");
  const char *width = PICK("", "", "1", "7", "25");
  const char *precision = PICK("", "", ".", ".0", ".1", ".3", ".12", ".20");
  sprintf(format, "%%%s%s%s%s%c", flags, width, precision, size, letters[below((unsigned)strlen(letters))]);
  printf("%s ", format);
  return format;
}

static void through_lists(const char *format, ...) {
  char text[64], *allocated;
  va_list list;
#define WITH_LIST(call) do { va_start(list, format); SHOW(call); va_end(list); fflush(stdout); } while (0)
  WITH_LIST(vprintf(format, list));
  WITH_LIST(vfprintf(stdout, format, list));
  WITH_LIST(vdprintf(1, format, list));
  WITH_LIST(vsprintf(text, format, list));
  WITH_LIST(vsnprintf(text, 4, format, list));
  WITH_LIST(vasprintf(&allocated, format, list));
  printf("%s %s\n", text, allocated);
}

static const double doubles[] = {0, -0.0, 0.5, 1.5, 2.5, 0.05, 9.9999995, 999999.5, 1e-5, 0.0001, 100000, 1e6, 1e22,
                                 DBL_MAX, DBL_MIN, 5e-324, INFINITY, -INFINITY, NAN};

int main(void) {
  REPEAT(300) {
    const char *format = random_format(PICK("", "", "h", "hh"), "diuoxXc");
    int value = round % 8 ? (int)next() : 0;
    value >>= below(32);
    PRINT(format, strchr(format, 'c') ? 'A' + round % 26 : value);
  }
  REPEAT(100) {
    const char *format = random_format(PICK("ll", "j"), "duox");
    long long value = round ? (long long)next() : LLONG_MIN;
    PRINT(format, value);
  }
  REPEAT(60) {
    const char *format = random_format("", "s");
    const char *text = PICK("", "a", "some words", NULL);
    PRINT(format, text);
    format = random_format("", "p");
    PRINT(format, (void *)(uintptr_t)(round % 3 * 0x1234));
  }
  EACH(value, doubles) {
    PRINT("%f %e %g %a %.0f %#.0e %.17g %.1a", *value, *value, *value, *value, *value, *value, *value, *value);
    PRINT("%Lg %La %.0La", (long double)*value, (long double)*value, (long double)*value);
  }
  REPEAT(300) {
    double value = (double)((int64_t)next() >> 11);
    value = ldexp(value, (int)below(120) - 100);
    if (round % 3 == 0)
      value = (int)below(20000) / 16.0;
    const char *format = random_format(round % 4 ? "" : "L", "fFeEgGaA");
    if (round % 4)
      PRINT(format, value);
    else
      PRINT(format, (long double)value / 3);
  }
  PRINT("%Le %Le", LDBL_MAX, LDBL_MIN);
  PRINT("%*d|%-*d|%.*d|%*.*f|%%|%5%", -4, 1, 3, 2, -1, 0, 8, 2, 1.0);
  PRINT("%ld %zu %td %lc %ls %.2ls", LONG_MIN, SIZE_MAX, (ptrdiff_t)-1, L'x', L"wide", L"wide");
  PRINT("%3$s %1$d %2$.*4$f %1$x %5$lld", 255, 2.5, "third", 3, 1LL << 40);
  PRINT("%y %-08.3y");
  errno = ENOENT;
  printf("%m\n");
  int count = 0;
  signed char small = 0;
  printf("%5d%n %s%hhn\n", 1, &count, "ab", &small);
  printf("%d %d\n", count, small);
  SHOW(snprintf(NULL, 0, "%lc", 0x100));
  SHOW(snprintf(NULL, 0, "%99999999999d", 1));
  SHOW(snprintf(NULL, 0, "%"));

  char *allocated;
  SHOW(asprintf(&allocated, "%300d%s", 1, "end"));
  TEXT(allocated);
  SHOW(fprintf(stdout, "%s\n", "to a stream"));
  fflush(stdout);
  SHOW(dprintf(1, "%s\n", "to a descriptor"));
  SHOW_STDERR(SHOW(dprintf(2, "%d", 1) + fprintf(stderr, "%5s", "x")));
  fflush(stdout);
  through_lists("%s %d\n", "list", 7);
}
