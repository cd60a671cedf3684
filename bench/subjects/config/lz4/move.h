/* KLEE's memmove forks on a symbolic length and Lodestone's does not, so both get this one. */
#include <stddef.h>

static inline void move_bytes(void *to, const void *from, size_t size) {
  /* The decoder moves only from its input to its output, which do not overlap. */
  for (size_t i = 0; i < size; i++)
    ((char *)to)[i] = ((const char *)from)[i];
}

#define LZ4_memmove move_bytes
