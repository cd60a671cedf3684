//@ bits: 32 64
//@ paths: 1 7
#include <klee/klee.h>
#include <stddef.h>

struct node {
  int key, value;
};

static int *escape(int value) {
  int local = value, *pointer = &local;
  return pointer;
}

static int reuse_the_stack(int *stale) {
  int other = 2, *pointer = &other;
  return *pointer + *stale; //~ use-after-return
}

static const int limit = 3;

int main(void) {
  struct node node = {1, 2}, *missing = NULL;
  int (*function)(void) = NULL;
  int choice = klee_range(0, 8, "case");
  struct node *either[2] = {&node, NULL};
  char *text = "text";
  int *writable = (int *)&limit;
  switch (choice) {
  case 0:
    return missing->value; //~ null-dereference
  case 1:
    return function(); //~ null-dereference
  case 2:
    return reuse_the_stack(escape(1));
  case 3:
    text[0] = 'T'; //~ read-only-write
  case 4:
    *writable = 4; //~ read-only-write
  case 5:
    return missing[klee_range(0, 100, "index")].key; //~ null-dereference
  default:
    return either[choice - 6]->key; //~ null-dereference
  }
}
