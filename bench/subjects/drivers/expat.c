/* Parses the N symbolic bytes after a `<` with Expat (Debian source package expat). */
#include <klee/klee.h>
#include <expat.h>

int main(void) {
  char text[N];
  klee_make_symbolic(text, sizeof text, "text");
  XML_Parser parser = XML_ParserCreate("US-ASCII");
  XML_SetHashSalt(parser, 1);
  XML_Parse(parser, "<r><", 4, 0);
  XML_Parse(parser, text, sizeof text, 1);
  XML_ParserFree(parser);
  return 0;
}
