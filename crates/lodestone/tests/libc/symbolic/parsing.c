#include "digest.h"

int main(int argc, char **argv) {
  char *text = argv[1], *end = text;
  int first = 0, second = 0;
  double real;
  switch (klee_choose(5)) {
  case 0:
    note(strtol(text, &end, 0));
    break;
  case 1:
    note((long long)strtoul(text, &end, 36));
    break;
  case 2:
    real = strtod(text, &end);
    note_bytes(&real, sizeof real);
    break;
  case 3: {
    char large[] = "-922337203685477580?";
    large[19] = *text;
    note(strtoll(large, NULL, 10));
    break;
  }
  default:
    note(sscanf(text, "%d,%x", &first, &second));
    note(first * 256 + second);
  }
  note(errno);
  return note(end - text);
}
