/* Parses N symbolic bytes with Jansson (Debian source package jansson). */
#include <klee/klee.h>
#include <jansson.h>

int main(void) {
  unsigned char text[N];
  klee_make_symbolic(text, sizeof text, "text");
  /* Numbers go to strtoll and strtod, whose paths depend on the C library. */
  for (int i = 0; i < N; i++)
    klee_assume((unsigned char)(text[i] - '0') > 9);
  json_object_seed(1);
  json_decref(json_loadb((const char *)text, sizeof text, JSON_DECODE_ANY, NULL));
  return 0;
}
