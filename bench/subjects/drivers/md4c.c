/* Parses N symbolic bytes as Markdown with MD4C (Debian source package md4c). */
#include <klee/klee.h>
#include <md4c.h>
#include <stddef.h>

static int on_block(MD_BLOCKTYPE type, void *detail, void *user) { return 0; }
static int on_span(MD_SPANTYPE type, void *detail, void *user) { return 0; }
static int on_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *user) { return 0; }

/* For the same reason as strings.c. */
size_t strcspn(const char *text, const char *ends) {
  size_t length = 0;
  for (; text[length]; length++)
    for (const char *end = ends; *end; end++)
      if (text[length] == *end)
        return length;
  return length;
}

int main(void) {
  char text[N];
  klee_make_symbolic(text, sizeof text, "text");
  MD_PARSER parser = {0, 0, on_block, on_block, on_span, on_span, on_text};
  return md_parse(text, sizeof text, &parser, 0);
}
