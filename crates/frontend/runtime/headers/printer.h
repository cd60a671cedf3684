/* Where the printf family writes, and the conversion in hand.
 *
 * Text that the program can read back is exact, and forks on its lengths. Text that is only shown to the user never
 * forks: its bytes are an example, while its length, if anyone looks at it, is an exact symbolic sum. */
#pragma once

#include <engine.h>
#include <stdio.h>

struct printer {
  enum { TO_BUFFER, TO_HEAP, TO_STREAM, TO_USER, TO_NOBODY } kind;
  /* Whether `count` matters. */
  bool counts;
  /* A %n turned up although `count` was not being kept, so the format is gone through again. */
  bool missed_count;
  bool failed;
  uint64_t count;
  /* `used` is concrete; the `capacity` of a buffer need not be. */
  char *buffer;
  size_t used, capacity;
  FILE *stream;
  /* For TO_USER: 1 or 2. */
  int shown_as;
};

struct conversion {
  bool left, plus, space, alternate, zeros;
  /* Both may be symbolic. A negative precision is none. */
  int width, precision;
  char letter;
};

/* A run of output: `length` bytes from `text`, or as many zeros if that is null. */
struct piece {
  const char *text;
  size_t length;
};

static inline bool is_exact(const struct printer *printer) { return printer->kind < TO_USER; }

/* Prints the pieces, padded to the conversion's width. The first is the prefix, after which any zeros go. */
void __lodestone_print_field(struct printer *printer, const struct conversion *conversion, const struct piece *pieces,
                             size_t count);
/* Takes its number from `arguments`. */
void __lodestone_print_float(struct printer *printer, struct conversion *conversion, bool is_long, va_list *arguments);
/* Returns what printf does. */
int __lodestone_print(struct printer *printer, const char *format, va_list list);
