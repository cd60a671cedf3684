//@ bits: 32 64
//@ paths: 3 0
#include <klee/klee.h>
#include <setjmp.h>
#include <stdarg.h>

static jmp_buf handler;

static void check(int count, ...) {
  char frame[16] = {0};
  va_list values;
  va_start(values, count);
  double real = va_arg(values, double);
  int value = va_arg(values, int);
  va_end(values);
  if (value < real)
    longjmp(handler, value + frame[0]);
}

int main(void) {
  int value = klee_range(0, 5, "value");
  switch (setjmp(handler)) {
  case 0:
    check(2, 2.5, value);
    return 10;
  case 1:
    return 20 + value;
  default:
    return 30;
  }
}
