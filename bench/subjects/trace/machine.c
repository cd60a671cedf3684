/* A stack machine: one switch, whose cases are short and much alike. */
#include <stdio.h>

int main(void) {
  unsigned top = 1, next = 2, saved = 3;
  for (int operation; (operation = getchar()) != EOF;) {
    switch (operation) {
    case 'a': top += next; break;
    case 'b': top -= next; break;
    case 'c': top ^= next; break;
    case 'd': top |= next; break;
    case 'e': top &= next; break;
    case 'f': top += 1; break;
    case 'g': top -= 1; break;
    case 'h': top = ~top; break;
    case 'i': next = top; break;
    case 'j': saved = top; break;
    case 'k': top = saved; break;
    case 'l': next += saved; break;
    default: saved += 1;
    }
  }
  return (top ^ next ^ saved) & 1;
}
