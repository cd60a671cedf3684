/* Decodes N symbolic bytes and encodes them again with utf8proc (Debian source package utf8proc). */
#include <assert.h>
#include <klee/klee.h>
#include <utf8proc.h>

int main(void) {
  utf8proc_uint8_t text[N], again[4];
  klee_make_symbolic(text, sizeof text, "text");
  for (int at = 0; at < N;) {
    utf8proc_int32_t character;
    int length = utf8proc_iterate(text + at, N - at, &character);
    if (length < 0 || !utf8proc_codepoint_valid(character))
      return 1;
    assert(utf8proc_encode_char(character, again) == length);
    at += length;
  }
  return 0;
}
