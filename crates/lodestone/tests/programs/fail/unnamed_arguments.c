//@ replay: no, since AddressSanitizer does not watch the register save area
#include <assert.h>
#include <klee/klee.h>
#include <stdarg.h>

struct pair {
  _Alignas(16) long first;
  long second;
};

static void wide(int count, ...) {
  va_list list;
  va_start(list, count);
  assert(va_arg(list, int) == 1);
  assert(va_arg(list, __int128) == (__int128)2 << 64);
  assert(va_arg(list, struct pair).second == 4);
  assert(va_arg(list, double) == 5);
  assert(va_arg(list, __int128) == 6);
  if (count == 1)
    count = va_arg(list, int); //~ out-of-bounds
  if (count == 2)
    count = va_arg(list, double); //~ out-of-bounds
  va_end(list);
}

int main(void) { wide(klee_int("count"), 1, (__int128)2 << 64, (struct pair){3, 4}, 5.0, (__int128)6); }
