//@ paths: 1 5
#include <assert.h>
#include <klee/klee.h>
#include <stdlib.h>

int main(void) {
  int choice = klee_int("choice");
  assert(choice != 1); //~ assertion
  klee_assert(choice != 2); //~ assertion
  if (choice == 3)
    abort(); //~ abort
  if (choice == 4)
    __builtin_unreachable(); //~ unreachable
  if (choice == 5)
    klee_report_error(__FILE__, __LINE__, "five", "five.err"); //~ user
  if (choice == 6)
    klee_silent_exit(0);
  return 0;
}
