// The status is used after `main` has returned, so the bug is placed at `main` itself.
//@ options: --check uninitialised
//@ paths: 1 1
#include <klee/klee.h>

int main(void) { //~ uninitialised
  int status;
  if (klee_int("is_set"))
    status = 0;
  return status;
}
