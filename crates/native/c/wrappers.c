/* What the program calls in place of some of the C library, so that it sees what it saw in the run.
 * This file follows library.c. A wrapper is weak, because a program that defines the function itself
 * has that definition renamed too. */
#include <ctype.h>

WEAK void __lsan_do_leak_check(void);

#ifdef LODESTONE_CONCURRENCY
/* schedule.c has it. */
int __lodestone_replay_operation(void);
#else
static int __lodestone_replay_operation(void) { return 0; }
#endif

/* A fragment has no inputs that could say so. */
static int allocations_may_fail = MALLOC_MAY_FAIL;

static int allocation_fails(void) {
  unsigned char fails = 0;
  if (allocations_may_fail)
    klee_make_symbolic(&fails, sizeof fails, "malloc fails");
  if (fails)
    errno = ENOMEM;
  return fails;
}

/* AddressSanitizer gives an allocation of no bytes one that can be used. */
static void *exactly(void *object, size_t size) {
  if (object && size == 0 && __asan_poison_memory_region)
    __asan_poison_memory_region(object, 1);
  return object;
}

WEAK void *__lodestone_wrap_malloc(size_t size) {
  return allocation_fails() ? NULL : exactly(malloc(size), size);
}

WEAK void *__lodestone_wrap_calloc(size_t count, size_t size) {
  return allocation_fails() ? NULL : exactly(calloc(count, size), count * size);
}

WEAK void *__lodestone_wrap_realloc(void *object, size_t size) {
  return allocation_fails() ? NULL : exactly(realloc(object, size), size);
}

/* The sanitizers refuse an alignment that is no power of two or does not divide the size. glibc takes both. */
WEAK void *__lodestone_wrap_memalign(size_t alignment, size_t size) {
  size_t power = sizeof(void *);
  while (power && power < alignment)
    power *= 2;
  void *object = NULL;
  int error = posix_memalign(&object, power, size);
  if (error)
    errno = error;
  return exactly(object, size);
}

WEAK void *__lodestone_wrap_aligned_alloc(size_t alignment, size_t size) {
  return __lodestone_wrap_memalign(alignment, size);
}

WEAK char *__lodestone_wrap_strdup(const char *text) {
  return allocation_fails() ? NULL : strdup(text);
}

WEAK char *__lodestone_wrap_strndup(const char *text, size_t size) {
  return allocation_fails() ? NULL : strndup(text, size);
}

/* AddressSanitizer looks for an overlap only in their twins. */
WEAK char *__lodestone_wrap_stpcpy(char *to, const char *from) {
  size_t length = strlen(from);
  return strncpy(to, from, length + 1) + length;
}

WEAK char *__lodestone_wrap_stpncpy(char *to, const char *from, size_t size) {
  size_t length = strnlen(from, size);
  return strncpy(to, from, size) + length;
}

/* The sanitizers' comparisons give only the sign, where glibc's give the difference of the bytes. */
static int difference(int sign, const void *left, const void *right, int fold_case) {
  const unsigned char *a = left, *b = right;
  int result = 0;
  for (; sign != 0 && result == 0; a++, b++)
    result = fold_case ? tolower(*a) - tolower(*b) : *a - *b;
  return result;
}

WEAK int __lodestone_wrap_memcmp(const void *a, const void *b, size_t size) {
  return difference(memcmp(a, b, size), a, b, 0);
}

WEAK int __lodestone_wrap_strcmp(const char *a, const char *b) {
  return difference(strcmp(a, b), a, b, 0);
}

WEAK int __lodestone_wrap_strncmp(const char *a, const char *b, size_t size) {
  return difference(strncmp(a, b, size), a, b, 0);
}

WEAK int __lodestone_wrap_strcasecmp(const char *a, const char *b) {
  return difference(strcasecmp(a, b), a, b, 1);
}

WEAK int __lodestone_wrap_strncasecmp(const char *a, const char *b, size_t size) {
  return difference(strncasecmp(a, b, size), a, b, 1);
}

WEAK void __lodestone_wrap___assert_fail(const char *condition, const char *file, unsigned line,
                                         const char *function) {
  klee_assert_fail(condition, file, line, function);
}

WEAK void __lodestone_wrap__exit(int status) {
  __lodestone_replay_operation();
  if (__lsan_do_leak_check)
    __lsan_do_leak_check();
  _exit(status);
}

/* glibc hands a stream's buffer to the kernel, where no sanitizer sees whether it is still there. */
static void check_pending(FILE *stream) {
  if (stream && __asan_loadN && stream->_IO_write_ptr > stream->_IO_write_base)
    __asan_loadN((uintptr_t)stream->_IO_write_base, (size_t)(stream->_IO_write_ptr - stream->_IO_write_base));
}

__attribute__((destructor)) static void check_standard_output(void) { check_pending(stdout); }

WEAK int __lodestone_wrap_fflush(FILE *stream) {
  check_pending(stream);
  return fflush(stream);
}

WEAK int __lodestone_wrap_fclose(FILE *stream) {
  check_pending(stream);
  return fclose(stream);
}

/* AddressSanitizer's own fgets checks a line only up to its first null byte. */
WEAK char *__lodestone_wrap_fgets(char *line, int size, FILE *stream) {
  int length = 0, c = 0;
  while (length < size - 1 && c != '\n' && (c = getc(stream)) != EOF)
    line[length++] = (char)c;
  if (size <= 0 || (c == EOF && (length == 0 || !feof(stream))))
    return NULL;
  line[length] = 0;
  return line;
}

/* The sanitizers' own versions of these leave out the check. */
WEAK int __lodestone_wrap___vsnprintf_chk(char *text, size_t size, int level, size_t room, const char *format,
                                          va_list arguments) {
  if (size > room)
    abort();
  return vsnprintf(text, size, format, arguments);
}

/* As in a run, the message goes nowhere, but its arguments are checked. */
WEAK void __lodestone_wrap_vsyslog(int priority, const char *format, va_list arguments) {
  vsnprintf(NULL, 0, format, arguments);
}

WEAK void __lodestone_wrap_syslog(int priority, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  __lodestone_wrap_vsyslog(priority, format, arguments);
  va_end(arguments);
}

WEAK int __lodestone_wrap___vsprintf_chk(char *text, int level, size_t room, const char *format, va_list arguments) {
  int length = vsprintf(text, format, arguments);
  if (length >= 0 && (size_t)length >= room)
    abort();
  return length;
}

WEAK int __lodestone_wrap___snprintf_chk(char *text, size_t size, int level, size_t room, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = __lodestone_wrap___vsnprintf_chk(text, size, level, room, format, arguments);
  va_end(arguments);
  return length;
}

WEAK int __lodestone_wrap___sprintf_chk(char *text, int level, size_t room, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = __lodestone_wrap___vsprintf_chk(text, level, room, format, arguments);
  va_end(arguments);
  return length;
}

static void reach_unknown(const char *name) {
  report("stopped: it called %s, which the run did not know", name);
  _exit(1);
}

void __lodestone_undefined(void) { reach_unknown("a function that nothing defines"); }
