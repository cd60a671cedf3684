/* A libFuzzer harness for a decoder of %XX escapes, which trusts that both digits are there. */
#include <ctype.h>
#include <stddef.h>
#include <stdint.h>

static int count_escapes(const uint8_t *text, size_t size) {
  int escapes = 0;
  for (size_t i = 0; i + 1 < size; i++)
    if (text[i] == '%' && isxdigit(text[i + 1]) && isxdigit(text[i + 2]))
      escapes++;
  return escapes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  count_escapes(data, size);
  return 0;
}
