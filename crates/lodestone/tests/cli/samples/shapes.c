/* Types, calls and names that a harness has to get exactly right. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum colour { RED = -1, GREEN, BLUE = 7 };
struct flags { unsigned low : 3; int middle : 7; unsigned : 2; bool on : 1; enum colour colour : 4; };
struct __attribute__((packed)) wire { char tag; int length; struct wire *next; };
struct wide { char first; _Alignas(32) short aligned; long double precise; };
typedef struct { int kind; union { float real; struct { short x, y; }; char *text; }; } value;
struct message { const int count; volatile char grid[2][3]; int items[]; };
struct pair { long a; double b; };
struct big { char *start; long numbers[4]; };
typedef int (*visitor)(value *, ...);

static int y1;
_Thread_local int per_thread;
extern int missing;
extern const struct pair missing_pair;
struct pair table[3];

int outside(const char *format, ...);
struct pair make_pair(float, struct big);
struct big make_big(bool);
long double measure(void);

int of_flags(struct flags *f) {
  if (f->low == 5 && f->middle == -3 && f->on && f->colour == RED) return 1;
  return 0;
}

int of_wire(struct wire *w, struct wide *v) {
  if (w->length == 70000 && w->next && w->next->tag == '\'' && v->aligned == -2) return 1;
  return 0;
}

int of_value(value v[]) {
  if (v[1].kind == 1 && v[1].y == 9) return 1;
  if (v->kind == 2 && v->real > 1.5f) return 2;
  if (v[2].kind == 3 && strcmp(v[2].text, "*/?\"") == 0) return 3;
  return 0;
}

int of_message(struct message *m) {
  if (m->count == 3 && m->grid[1][2] == 'g' && m->items[2] == -9) return 1;
  return 0;
}

static int of_globals(void) {
  static unsigned char calls;
  if (y1 == 4 && per_thread == 5 && missing == 6 && missing_pair.a == 7 && calls++ == 200) return 1;
  return table[2].a == -1 ? 2 : 0;
}

int of_scalars(bool b, signed char c, unsigned short s, long long l, float f, struct pair p) {
  if (b && c == -4 && s == 65535 && l < -5000000000 && f != f && p.a == 3) return 1;
  return 0;
}

struct big by_value(struct big in, int n) {
  for (int i = 0; i < n; i++)
    if (i == 100000 && in.start && *in.start == 'q') in.numbers[0] = 1;
  return in;
}

int of_stubs(struct big *big) {
  int written = 0;
  if (outside("%d %f", &written, 2.5, *big) != 3 || written != 44) return 0;
  if (make_pair(1.0f, *big).a != 12) return 1;
  if (make_big(true).numbers[3] != 13) return 2;
  measure();
  return 3;
}

int of_pointers(visitor visit, value *v, void *(*allocate)(size_t)) {
  if (allocate == malloc) free(allocate(4));
  if (visit(v, 1, 2.0) == 8 && v->kind == 9) return 1;
  return 0;
}

static int sum(int count, ...) {
  va_list list;
  va_start(list, count);
  int total = va_arg(list, int);
  va_end(list);
  return total + count;
}

int write(int n) {
  if (n == 3) exit(3);
  if (n == 4) abort();
  return sum(1, n) == 6 ? 100 / (n - 5) : 0;
}
