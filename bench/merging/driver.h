/* What the drivers share. DRIVER names the one to run, and CAPACITY bounds each input's length. */
#ifndef DRIVER_H
#define DRIVER_H

#include <klee/klee.h>
#include <stdint.h>
#include <stdlib.h>

static size_t symbolic_length(void) {
  size_t length;
  klee_make_symbolic(&length, sizeof length, "length");
  klee_assume(length <= CAPACITY);
  return length;
}

/* An object of exactly `size` bytes, so that a read past them is a bug. */
static void *symbolic_bytes(size_t size) {
  void *bytes = malloc(size);
  klee_make_symbolic(bytes, size, "bytes");
  return bytes;
}

/* Ends at its object's last byte, or at any zero before it. */
static char *symbolic_string(void) {
  size_t length = symbolic_length();
  char *string = symbolic_bytes(length + 1);
  string[length] = 0;
  return string;
}

static intptr_t DRIVER(void);

/* Keeps the result live: merging is easier when nothing uses what a loop computed. */
volatile intptr_t driver_result;

int main(void) {
  driver_result = DRIVER();
  return 0;
}

#endif
