// A value is used where it is passed, returned or written out, as it is for MemorySanitizer.
#include <klee/klee.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void ignore(int value) {}
static int half_set(int is_set) {
  int value;
  if (is_set)
    value = 1;
  return value; //~ uninitialised
}
static double early(int is_set) {
  double value;
  if (!is_set)
    return value; //~ uninitialised
  return 0;
}
static int only_if(int is_set) {
  if (is_set)
    return 1;
}

int main(void) {
  int unset, n = klee_range(0, 2, "n");
  char bytes[4];
  bytes[0] = 'a';
  switch (klee_range(0, 10, "case")) {
  case 0:
    ignore(unset + n); //~ uninitialised
    break;
  case 1:
    half_set(n);
    break;
  case 2:
    early(n);
    break;
  case 3:
    printf("%d\n", unset); //~ uninitialised
    break;
  case 4:
    write(1, bytes, 1 + n); //~ uninitialised
    break;
  case 5:
    only_if(n);
    unset = only_if(n); //~ uninitialised
    break;
  case 6: {
    char copy[64], text[64];
    strcpy(copy, text); //~ uninitialised
    break;
  }
  case 7:
    bytes[3] = 0;
    puts(bytes); //~ uninitialised
    break;
  case 8: {
    static const char table[4] = "abc";
    bytes[1] = table[unset & 3]; //~ uninitialised
    break;
  }
  default:
    fwrite(bytes, 1, 1 + n, stdout); //~ uninitialised
  }
  return 0;
}
