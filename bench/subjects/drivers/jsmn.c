/* Splits N symbolic bytes into JSON's tokens with jsmn (Debian source package jsmn). */
#include <jsmn.h>
#include <klee/klee.h>

int main(void) {
  char text[N];
  klee_make_symbolic(text, sizeof text, "text");
  jsmn_parser parser;
  jsmntok_t tokens[8];
  jsmn_init(&parser);
  jsmn_parse(&parser, text, sizeof text, tokens, 8);
  return 0;
}
