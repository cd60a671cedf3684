/* Compiles a pattern of N symbolic bytes with PCRE2 (Debian source package pcre2). */
#include <klee/klee.h>

/* The default character tables, which include the library's headers. */
#include "pcre2_chartables.c.dist"

int main(void) {
  unsigned char pattern[N + 1];
  klee_make_symbolic(pattern, sizeof pattern, "pattern");
  pattern[N] = 0;
  int error;
  PCRE2_SIZE offset;
  pcre2_code_free(pcre2_compile(pattern, N, 0, &error, &offset, NULL));
  return 0;
}
