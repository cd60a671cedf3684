//@ options: --malloc-may-fail
//@ paths: 16 0
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void check(char *block) {
  assert(block || errno == ENOMEM);
  free(block);
  errno = 0;
}

int main(void) {
  check(strdup("text"));
  check(strndup("text", 2));
  check(calloc(2, 2));
  check(realloc(NULL, 2));
}
