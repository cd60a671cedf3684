/* Structs by value, variadic functions, and calls without a prototype. */
#include "show.h"
#include <stdarg.h>

struct big { long long parts[5]; char tag; };
struct mixed { double real; int whole; };
struct point { float x, y, z; };

OPAQUE struct big bump(struct big copy) {
  copy.parts[4] += copy.tag++;
  return copy;
}

OPAQUE struct mixed mix(struct point p) { return (struct mixed){p.x * p.y, (int)p.z}; }

OPAQUE struct point turn(struct point p) { return (struct point){p.y, p.z, p.x}; }

static long long total(const char *kinds, va_list list) {
  long long sum = 0;
  for (; *kinds; kinds++) {
    sum *= 3;
    switch (*kinds) {
    case 'i': sum += va_arg(list, int); break;
    case 'l': sum += va_arg(list, long long); break;
    case 'd': sum += (long long)va_arg(list, double); break;
    case 'x': sum += (long long)va_arg(list, long double); break;
    case 's': sum += *va_arg(list, const char *); break;
    case 'b': sum += va_arg(list, struct big).parts[4]; break;
    case 'p': sum += (long long)va_arg(list, struct point).y; break;
    case 'm': sum += va_arg(list, struct mixed).whole; break;
    }
  }
  return sum;
}

OPAQUE void variadic(const char *kinds, ...) {
  va_list list, again;
  va_start(list, kinds);
  va_copy(again, list);
  SHOW(total(kinds, list));
  SHOW(total(kinds, again));
  va_end(again);
  va_end(list);
}

int old_style();

static int twice(int x) { return 2 * x; }
static int square(int x) { return x * x; }
int (*handlers[])(int) = {twice, square};

int main(void) {
  struct big original = {{1, 2, 3, 4, 5}, 'a'};
  struct big bumped = bump(bump(original));
  SHOW(original.parts[4] + original.tag);
  SHOW(bumped.parts[4] + bumped.tag);
  struct mixed mixed = mix(turn((struct point){1.5f, 2, 4}));
  SHOW(mixed.real + mixed.whole);
  variadic("iliiiisbx", -1, 1LL << 40, 3, 4, 5, 6, "s", bumped, 9.0L);
  variadic("mdddddddddi", mixed, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10);
  variadic("pi", (struct point){1, 2, 3}, 4);
  SHOW(old_style('a', 2.5f, "z"));
  for (int i = 0; i < COUNT(handlers); i++)
    SHOW(handlers[i](7));
  return 0;
}

int old_style(letter, number, text)
char letter;
float number;
char *text;
{ return letter + (int)(number * 2) + *text; }
