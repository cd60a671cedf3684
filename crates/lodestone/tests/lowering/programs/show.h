/* Shared by the programs here. Each must print the same in the engine as it does natively. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof(array)[0]))

/* Keeps a function's operations from being folded into its caller's constants. */
#define OPAQUE __attribute__((noinline, weak))

OPAQUE void show_line(int line, const void *value, int size) {
  char text[2 * 64 + 1];
  for (int i = 0; i < size; i++) {
    unsigned char byte = ((const unsigned char *)value)[size - 1 - i];
    text[2 * i] = "0123456789abcdef"[byte >> 4];
    text[2 * i + 1] = "0123456789abcdef"[byte & 15];
  }
  text[2 * size] = '\0';
  printf("%d: %s\n", line, text);
}

/* Prints the line and the bits of a value that has no padding. */
#define SHOW(value)                                                                                \
  do {                                                                                             \
    __auto_type shown = (value);                                                                   \
    show_line(__LINE__, &shown, sizeof shown);                                                     \
  } while (0)
