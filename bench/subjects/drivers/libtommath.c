/* Reads a decimal number of LENGTH symbolic characters, and counts its bits, with LibTomMath (Debian source package libtommath). */
#include <klee/klee.h>
#include <tommath.h>

int main(void) {
  char text[LENGTH + 1];
  klee_make_symbolic(text, sizeof text, "text");
  text[LENGTH] = 0;
  mp_int number;
  mp_init(&number);
  if (mp_read_radix(&number, text, 10) == MP_OKAY)
    mp_count_bits(&number);
  mp_clear(&number);
  return 0;
}
