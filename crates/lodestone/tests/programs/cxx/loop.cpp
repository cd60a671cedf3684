// Some of the loop's paths throw, so merged states and landings meet.
#include <cassert>
#include <lodestone.h>

static int digit(char c) {
  if (c < '0' || c > '9') throw c;
  return c - '0';
}

int main() {
  char text[4];
  lodestone_symbolic(text);
  int sum = 0, others = 0;
  for (int i = 0; i < 4 && text[i] != ' '; i++) {
    try {
      sum += digit(text[i]);
    } catch (char c) {
      if (c == '.') break;
      others++;
    }
  }
  assert(sum + 9 * others <= 36);
  assert(sum != 27 || others != 1); //~ assertion
  return others;
}
