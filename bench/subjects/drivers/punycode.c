/* Decodes N symbolic bytes of Punycode with GNU Libidn (Debian source package libidn). */
#include <klee/klee.h>
#include <punycode.h>

int main(void) {
  char text[N];
  klee_make_symbolic(text, sizeof text, "text");
  punycode_uint decoded[N];
  size_t length = N;
  punycode_decode(sizeof text, text, &length, decoded, 0);
  return 0;
}
