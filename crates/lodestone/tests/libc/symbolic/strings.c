#include "digest.h"
#include <ctype.h>

static int note_order(int order) { return note((order > 0) - (order < 0)); }

static int note_place(const char *found, const char *text) { return note(found ? found - text : -1); }

int main(int argc, char **argv) {
  char *text = argv[1], copy[8] = "x";
  switch (klee_choose(8)) {
  case 0: return note_order(strcmp(text, "ab"));
  case 1: return note_order(strncasecmp(text, "aBc", 2));
  case 2: return note((long long)(strspn(text, "abc") * 8 + strcspn(text, ",;")));
  case 3: return note_place(strstr(text, "ab"), text);
  case 4: return note_place(strrchr(text, '/'), text);
  case 5: return note_place(strtok(text, " "), text);
  case 6: return note_bytes(strncat(copy, text, 2), sizeof copy);
  default: return isalpha(*text) ? note(toupper(*text)) : note(ispunct(*text));
  }
}
