/* String functions for the subjects. With these, every tool runs the same code and finds the same paths. */
#include <stddef.h>

size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length])
    length++;
  return length;
}

int strncmp(const char *left, const char *right, size_t most) {
  for (; most > 0; most--, left++, right++) {
    if (*left != *right)
      return (unsigned char)*left - (unsigned char)*right;
    if (!*left)
      break;
  }
  return 0;
}

int strcmp(const char *left, const char *right) { return strncmp(left, right, (size_t)-1); }

int memcmp(const void *left, const void *right, size_t size) {
  const unsigned char *a = left, *b = right;
  for (size_t i = 0; i < size; i++)
    if (a[i] != b[i])
      return a[i] - b[i];
  return 0;
}

char *strchr(const char *text, int wanted) {
  for (; *text != (char)wanted; text++)
    if (!*text)
      return NULL;
  return (char *)text;
}

void *memchr(const void *bytes, int wanted, size_t size) {
  for (const unsigned char *at = bytes; size > 0; size--, at++)
    if (*at == (unsigned char)wanted)
      return (void *)at;
  return NULL;
}
