/* Copying and filling, by words where the addresses allow it. The compiler calls these too. */
#include <stdint.h>
#include <string.h>

typedef uint32_t __attribute__((may_alias)) word;

void *memcpy(void *to, const void *from, size_t size) {
  char *out = to;
  const char *in = from;
  if (((uintptr_t)out | (uintptr_t)in) % sizeof(word) == 0)
    for (; size >= sizeof(word); size -= sizeof(word), out += sizeof(word), in += sizeof(word))
      *(word *)out = *(const word *)in;
  for (; size; size--)
    *out++ = *in++;
  return to;
}

void *memmove(void *to, const void *from, size_t size) {
  if ((uintptr_t)to - (uintptr_t)from >= size)
    return memcpy(to, from, size);
  for (; size; size--)
    ((char *)to)[size - 1] = ((const char *)from)[size - 1];
  return to;
}

void *memset(void *to, int byte, size_t size) {
  char *out = to;
  word pattern = (unsigned char)byte;
  pattern |= pattern << 8;
  pattern |= pattern << 16;
  if ((uintptr_t)out % sizeof(word) == 0)
    for (; size >= sizeof(word); size -= sizeof(word), out += sizeof(word))
      *(word *)out = pattern;
  for (; size; size--)
    *out++ = (char)byte;
  return to;
}
