// As much of a C library as the benchmark's programs use. Output goes into a ring buffer.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"

char output[64];
static unsigned written;

int getchar(void) { return *input ? (unsigned char)*input++ : EOF; }

char *fgets(char *line, int size, FILE *stream) {
  (void)stream;
  int length = 0;
  for (int c = 0; c != '\n' && length < size - 1 && (c = getchar()) != EOF;)
    line[length++] = (char)c;
  line[length] = '\0';
  return length ? line : NULL;
}

int putchar(int c) { return output[written++ % sizeof output] = (char)c; }

int puts(const char *text) {
  while (*text)
    putchar(*text++);
  return putchar('\n');
}

static void print_number(unsigned number) {
  char digits[10];
  int count = 0;
  do
    digits[count++] = (char)('0' + number % 10);
  while (number /= 10);
  while (count)
    putchar(digits[--count]);
}

// Knows `%d` of a number that is not negative, `%s` and `%.*s`.
int printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (; *format; format++) {
    if (*format != '%') {
      putchar(*format);
    } else if (*++format == 'd') {
      print_number(va_arg(arguments, unsigned));
    } else {
      unsigned most = -1u;
      if (*format == '.') {
        most = va_arg(arguments, unsigned);
        format += 2;
      }
      for (const char *text = va_arg(arguments, const char *); most-- && *text;)
        putchar(*text++);
    }
  }
  va_end(arguments);
  return 0;
}

int strcmp(const char *left, const char *right) {
  for (; *left && *left == *right; left++)
    right++;
  return (unsigned char)*left - (unsigned char)*right;
}

size_t strcspn(const char *text, const char *stops) {
  size_t length = 0;
  for (; text[length]; length++)
    for (const char *stop = stops; *stop; stop++)
      if (text[length] == *stop)
        return length;
  return length;
}

static union Block {
  union Block *next;
  char bytes[16];
} pool[128], *free_blocks;
static unsigned used;

void *malloc(size_t size) {
  union Block *block = free_blocks;
  if (size > sizeof *block)
    return NULL;
  if (!block)
    return used < sizeof pool / sizeof *pool ? &pool[used++] : NULL;
  free_blocks = block->next;
  return block;
}

void free(void *pointer) {
  union Block *block = pointer;
  if (block) {
    block->next = free_blocks;
    free_blocks = block;
  }
}

void exit(int status) {
  (void)status;
  idle();
}
