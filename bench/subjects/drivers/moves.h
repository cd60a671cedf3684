/* KLEE's memcpy and memmove fork on a symbolic length and Lodestone's do not, so both get this one. */
#include <string.h>

static inline void move_bytes(void *to, const void *from, size_t size) {
  char *target = to;
  const char *source = from;
  if (target < source)
    for (size_t i = 0; i < size; i++)
      target[i] = source[i];
  else
    while (size--)
      target[size] = source[size];
}

#define memcpy move_bytes
#define memmove move_bytes
