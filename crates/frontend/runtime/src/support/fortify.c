/* The checked functions that _FORTIFY_SOURCE substitutes. `room` is the size of the destination as the compiler knew
 * it.
 *
 * A copy is made before its check, so that one that leaves its object is reported as such, with the object's history.
 * The check is left to catch an overflow from one member of a structure into the next. */
#include <engine.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Noreturn void __chk_fail(void) { abort(); }
ALIAS(__stack_chk_fail, __chk_fail);

static size_t fits(size_t size, size_t room) {
  if (size > room)
    __chk_fail();
  return size;
}

#define CHECK_SIZE(name, source_type)                                          \
  void *__##name##_chk(void *to, source_type from, size_t size, size_t room) { \
    void *result = name(to, from, size);                                       \
    fits(size, room);                                                          \
    return result;                                                             \
  }

CHECK_SIZE(memcpy, const void *)
CHECK_SIZE(memmove, const void *)
CHECK_SIZE(mempcpy, const void *)
CHECK_SIZE(memset, int)
CHECK_SIZE(strncpy, const char *)
CHECK_SIZE(stpncpy, const char *)

void __explicit_bzero_chk(void *to, size_t size, size_t room) { __memset_chk(to, 0, size, room); }

char *__stpcpy_chk(char *to, const char *from, size_t room) {
  return to + fits((size_t)(stpcpy(to, from) - to) + 1, room) - 1;
}

char *__strcpy_chk(char *to, const char *from, size_t room) {
  __stpcpy_chk(to, from, room);
  return to;
}

char *__strncat_chk(char *to, const char *from, size_t limit, size_t room) {
  fits(strlen(strncat(to, from, limit)) + 1, room);
  return to;
}

char *__strcat_chk(char *to, const char *from, size_t room) { return __strncat_chk(to, from, SIZE_MAX, room); }

ssize_t __read_chk(int descriptor, void *buffer, size_t size, size_t room) {
  return read(descriptor, buffer, fits(size, room));
}

ssize_t __pread64_chk(int descriptor, void *buffer, size_t size, off64_t offset, size_t room) {
  return pread64(descriptor, buffer, fits(size, room), offset);
}

ssize_t __pread_chk(int descriptor, void *buffer, size_t size, off_t offset, size_t room) {
  return __pread64_chk(descriptor, buffer, size, offset, room);
}

ssize_t __readlink_chk(const char *path, char *buffer, size_t size, size_t room) {
  return readlink(path, buffer, fits(size, room));
}

char *__getcwd_chk(char *buffer, size_t size, size_t room) { return getcwd(buffer, fits(size, room)); }

char *realpath(const char *path, char *buffer);

char *__realpath_chk(const char *path, char *buffer, size_t room) {
  enum { MAX_PATH = 4096 };
  fits(MAX_PATH, room);
  return realpath(path, buffer);
}

size_t __fread_chk(void *items, size_t room, size_t size, size_t count, FILE *stream) {
  fits(size * count, room);
  return fread(items, size, count, stream);
}
ALIAS(__fread_unlocked_chk, __fread_chk);

char *__fgets_chk(char *line, size_t room, int size, FILE *stream) {
  char *result = fgets(line, size, stream);
  if (result && (size_t)size > room)
    fits(strlen(line) + 1, room);
  return result;
}
ALIAS(__fgets_unlocked_chk, __fgets_chk);

long __fdelt_chk(long descriptor) {
  enum { SET_SIZE = 1024 };
  return (long)(fits((size_t)descriptor, SET_SIZE - 1) / (8 * sizeof(long)));
}
