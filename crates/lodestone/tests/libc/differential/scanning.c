#include "check.h"
#include <stdarg.h>

static const char *const formats[] = {
    "%d%n", "%i%n", "%u%n", "%x%n", "%o%n", "%2d%n", "%hhd%n", "%hd%n", "%ld%n", "%lld%n", "%3i%n", "%p%n",
    "%f%n", "%lf%n", "%4lg%n", "%s%n", "%2s%n", "%c%n", "%3c%n", " %c%n", "%[0-9]%n", "%[^ x]%n", "%[]1-]%n",
    "%*d%d%n", "1%d%n", "%%%d%n", "%d %n", "%*s%s%n"};

static const char *const inputs[] = {"", " ", "-", "0x", "0x1F", "017", "12 34", "99999999999999999999", "1e5x", "1e+", ".",
                                     "inf", "infinity", "nan", "-in", "0x1.8p1", "%5", "(nil)", "]-1"};

static void scan(const char *input) {
  EACH(format, formats) {
    _Alignas(8) char value[24] = "";
    int consumed = -1;
    int result = sscanf(input, *format, value, &consumed);
    printf("'%s' %s: %d %d %llx\n", input, *format, result, consumed, *(unsigned long long *)value);
  }
}

static void through_lists(FILE *stream, const char *format, ...) {
  va_list list;
  va_start(list, format);
  SHOW(vsscanf("4", format, list));
  va_end(list);
  va_start(list, format);
  SHOW(vfscanf(stream, format, list));
  va_end(list);
  va_start(list, format);
  SHOW(vscanf(format, list));
  va_end(list);
}

int main(void) {
  char text[8], *word;
  EACH(input, inputs) scan(*input);
  REPEAT(80) scan(random_text(text, sizeof text, "00119 -.ex"));

  FILE *stream = tmpfile();
  fputs("12 -3.5 word,rest\n7 x", stream);
  rewind(stream);
  int number;
  long double real;
  SHOW(fscanf(stream, "%d%Lf %m[a-z],%*s", &number, &real, &word));
  printf("%d %Lg %s\n", number, real, word);
  through_lists(stream, "%d", &number);
  SHOW(fscanf(stream, "%d", &number));
  SHOW(getc(stream));
  SHOW(fscanf(stream, "%d", &number));
  SHOW(scanf("%d", &number));
}
