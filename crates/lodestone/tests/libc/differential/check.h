/* For programs whose output must be the same in the engine as it is natively, with glibc. */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define EACH(name, array) for (__typeof__(&*(array)) name = (array); name < (array) + COUNT(array); name++)
#define REPEAT(times) for (int round = 0; round < (times); round++)

static inline void show_number(const char *call, long long result, int error) { printf("%s = %lld, %d\n", call, result, error); }

/* Prints a call's result, with errno if the result is negative. */
#define SHOW(call)                                         \
  do {                                                     \
    errno = 0;                                             \
    long long shown = (long long)(call);                   \
    show_number(#call, shown, shown < 0 ? errno : 0);      \
  } while (0)

#define TEXT(call)                                         \
  do {                                                     \
    const char *shown = (call);                            \
    printf("%s = %s\n", #call, shown ? shown : "NULL");    \
  } while (0)

/* For a pointer: 0, or -1 and errno if it is null. */
#define SUCCEEDS(call) SHOW((call) ? 0 : -1)
#define OFFSET(call, base) SHOW(offset_in((call), (base)))
#define SIGN(call) SHOW(sign_of(call))

static inline long offset_in(const void *pointer, const void *base) {
  return pointer ? (const char *)pointer - (const char *)base : -1;
}

static inline int sign_of(int value) { return (value > 0) - (value < 0); }

static inline void dump(const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    printf("%02x", ((const unsigned char *)bytes)[i]);
  putchar('\n');
}

static inline uint64_t next(void) {
  static uint64_t state = 0x243f6a8885a308d3;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static inline unsigned below(unsigned limit) { return (unsigned)(next() >> 32) % limit; }

#define PICK(...) ((const char *[]){__VA_ARGS__})[below(COUNT(((const char *[]){__VA_ARGS__})))]

/* Fills `text` with fewer than `size` characters of `alphabet`. */
static inline char *random_text(char *text, unsigned size, const char *alphabet) {
  unsigned length = below(size);
  for (unsigned i = 0; i < length; i++)
    text[i] = alphabet[below((unsigned)strlen(alphabet))];
  text[length] = 0;
  return text;
}

/* The engine's process is not root, so the native one must not be. */
static inline void drop_privileges(void) {
  if (geteuid() == 0 && (chown(".", 1000, 1000) || setgid(1000) || setuid(1000)))
    abort();
}

/* Runs `action` with standard error led into a file, and prints what it wrote. */
#define SHOW_STDERR(action)                                \
  do {                                                     \
    int saved = dup(2);                                    \
    FILE *capture = tmpfile();                             \
    dup2(fileno(capture), 2);                              \
    action;                                                \
    dup2(saved, 2);                                        \
    close(saved);                                          \
    rewind(capture);                                       \
    for (int c; (c = getc(capture)) != EOF;)               \
      putchar(c);                                          \
    fclose(capture);                                       \
  } while (0)
