/* The assertions of the tests, and their runner. A test ends at its first failure. */
#ifndef CHECK_H
#define CHECK_H

#include <stddef.h>

#define CHECK_PLACE __FILE__, __LINE__
#define EXPECT(condition) check_true(CHECK_PLACE, #condition, !!(condition))
#define EXPECT_INT(actual, expected) check_integer(CHECK_PLACE, #actual, (long long)(actual), (long long)(expected))
#define EXPECT_REAL(actual, expected) check_real(CHECK_PLACE, #actual, actual, expected)
#define EXPECT_TEXT(actual, expected) check_text(CHECK_PLACE, #actual, (const char *)(actual), expected)
#define EXPECT_BYTES(actual, expected) \
  check_bytes(CHECK_PLACE, #actual, actual, sizeof(expected) - 1, expected, sizeof(expected) - 1)

/* What the callbacks have been given since this was last asked. */
#define EXPECT_OUTPUT(expected)                                                                              \
  (check_bytes(CHECK_PLACE, "the output", test_output, test_output_size, expected, sizeof(expected) - 1), \
   (void)(test_output_size = 0))

/* For a test that knows no way to free all that it has made. It matters only under LeakSanitizer. */
#define ALLOW_LEAKS() (check_allows_leaks = 1)
extern int check_allows_leaks;

void check_true(const char *file, int line, const char *what, int holds);
void check_integer(const char *file, int line, const char *what, long long actual, long long expected);
void check_real(const char *file, int line, const char *what, double actual, double expected);
void check_text(const char *file, int line, const char *what, const char *actual, const char *expected);
void check_bytes(const char *file, int line, const char *what, const void *actual, size_t size, const char *expected,
                 size_t expected_size);

struct check_test {
  const char *name;
  void (*run)(void);
};

/* It ends with one that has no name. */
extern const struct check_test check_tests[];

#endif
