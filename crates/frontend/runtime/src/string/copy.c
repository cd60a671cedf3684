/* Measuring and copying strings. Each loop has one index and one exit test, so that its paths can be merged. */
#include <engine.h>
#include <stdlib.h>
#include <string.h>

size_t strlen(const char *text) {
  size_t i = 0;
  while (text[i])
    i++;
  return i;
}

size_t strnlen(const char *text, size_t limit) {
  size_t i = 0;
  while (i < limit && text[i])
    i++;
  return i;
}

char *stpcpy(char *to, const char *from) {
  if (__lodestone_may_overlap(to, from))
    __lodestone_check_apart(to, from, strlen(from) + 1);
  size_t i = 0;
  for (; from[i]; i++)
    to[i] = from[i];
  to[i] = 0;
  return to + i;
}
ALIAS(__stpcpy, stpcpy);

char *strcpy(char *to, const char *from) {
  stpcpy(to, from);
  return to;
}

char *stpncpy(char *to, const char *from, size_t size) {
  if (__lodestone_may_overlap(to, from)) {
    size_t length = strnlen(from, size);
    __lodestone_check_apart(to, from, least(length + 1, size));
  }
  size_t i = 0;
  for (; i < size && from[i]; i++)
    to[i] = from[i];
  memset(to + i, 0, size - i);
  return to + i;
}

char *strncpy(char *to, const char *from, size_t size) {
  stpncpy(to, from, size);
  return to;
}

char *strcat(char *to, const char *from) {
  stpcpy(to + strlen(to), from);
  return to;
}

/* Copies `length` bytes and ends the string after them. */
static char *copy_terminated(char *to, const char *from, size_t length) {
  memcpy(to, from, length);
  to[length] = 0;
  return to;
}

char *strncat(char *to, const char *from, size_t limit) {
  copy_terminated(to + strlen(to), from, strnlen(from, limit));
  return to;
}

size_t strlcpy(char *to, const char *from, size_t size) {
  size_t length = strlen(from);
  if (size != 0)
    copy_terminated(to, from, least(length, size - 1));
  return length;
}

size_t strlcat(char *to, const char *from, size_t size) {
  size_t used = strnlen(to, size);
  return used + strlcpy(to + used, from, size - used);
}

size_t strxfrm(char *to, const char *from, size_t size) {
  size_t length = strlen(from);
  memcpy(to, from, least(length + 1, size));
  return length;
}
ALIAS(__strxfrm_l, strxfrm);

/* Each of these two calls malloc itself, since the fuzzer knows by the caller which allocations may fail. */
char *strndup(const char *text, size_t limit) {
  size_t length = strnlen(text, limit);
  char *copy = malloc(length + 1);
  return copy ? copy_terminated(copy, text, length) : NULL;
}
ALIAS(__strndup, strndup);

char *strdup(const char *text) {
  size_t length = strlen(text);
  char *copy = malloc(length + 1);
  return copy ? copy_terminated(copy, text, length) : NULL;
}
ALIAS(__strdup, strdup);

void *mempcpy(void *to, const void *from, size_t size) { return (char *)memcpy(to, from, size) + size; }
ALIAS(__mempcpy, mempcpy);

void *memccpy(void *to, const void *from, int last, size_t size) {
  unsigned char *out = to;
  const unsigned char *in = from;
  for (size_t i = 0; i < size; i++)
    if ((out[i] = in[i]) == (unsigned char)last)
      return out + i + 1;
  return NULL;
}

void bcopy(const void *from, void *to, size_t size) { memmove(to, from, size); }

void bzero(void *to, size_t size) { memset(to, 0, size); }
ALIAS(explicit_bzero, bzero);
