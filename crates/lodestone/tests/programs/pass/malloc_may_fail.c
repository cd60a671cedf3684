//@ options: --malloc-may-fail
//@ paths: 3 0
#include <stdlib.h>

int main(void) {
  char *block = malloc(1);
  if (!block)
    return 1;
  *block = 7;
  if (!realloc(block, 2))
    return *block;
  return 0;
}
