/* A device's command loop: one switch, whose cases are a statement or two. */
#include <stdio.h>

static unsigned char registers[8];

int main(void) {
  unsigned selected = 0, sum = 0, errors = 0, enabled = 0;
  for (int command; (command = getchar()) != EOF;) {
    switch (command) {
    case 'a': selected = (selected + 1) & 7; break;
    case 'b': registers[selected]++; break;
    case 'c': registers[selected] = 0; break;
    case 'd': sum += registers[selected]; break;
    case 'e': enabled = !enabled; break;
    case 'f': if (enabled) sum = sum << 1 | 1; break;
    case 'g': registers[selected] = (unsigned char)sum; break;
    case 'h': selected = sum & 7; sum = 0; break;
    case 'i': if (sum > 100) sum -= 100; else errors++; break;
    case 'j': sum ^= 0x5a; break;
    default: errors++;
    }
  }
  return (sum + errors) & 1;
}
