#include "digest.h"

int main(int argc, char **argv) {
  char text[32] = "";
  int number = klee_int("number");
  switch (klee_choose(5)) {
  case 0:
    note(sprintf(text, "%d", number));
    break;
  case 1:
    note(sprintf(text, "%#06hx|%c", number, number));
    break;
  case 2:
    note(snprintf(text, (size_t)klee_range(0, 4, "size"), "%s!", argv[1]));
    break;
  case 3:
    note(sprintf(text, "%*s", klee_range(-3, 4, "width"), argv[1]));
    break;
  default:
    note(snprintf(NULL, 0, "%+.3d%s", number, argv[1]));
  }
  return note_bytes(text, sizeof text);
}
