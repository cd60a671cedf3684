/* Validates N symbolic bytes with YAJL (Debian source package yajl). */
#include <klee/klee.h>
#include <yajl_parse.h>

int main(void) {
  unsigned char text[N];
  klee_make_symbolic(text, sizeof text, "text");
  yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
  yajl_config(parser, yajl_allow_comments, 1);
  if (yajl_parse(parser, text, sizeof text) == yajl_status_ok)
    yajl_complete_parse(parser);
  yajl_free(parser);
  return 0;
}
