/* Runs each test in a process of its own, since a library may keep state. Arguments name the tests to run. */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_PER_TEST = 10 };

int check_allows_leaks;

/* The sanitizers call these, if the tests are built with them. A test may ask for more memory than there is. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) { return check_allows_leaks; }
const char *__asan_default_options(void);
const char *__asan_default_options(void) { return "allocator_may_return_null=1"; }

static void begin_failure(const char *file, int line, const char *what) {
  fprintf(stderr, "%s:%d: %s is ", file, line, what);
}

static void end_failure(void) {
  fprintf(stderr, "\n");
  exit(1);
}

static void print_bytes(const void *bytes, size_t size) {
  fputc('"', stderr);
  for (const unsigned char *byte = bytes; size-- > 0; byte++)
    fprintf(stderr, *byte >= ' ' && *byte <= '~' && *byte != '\\' ? "%c" : "\\%03o", *byte);
  fputc('"', stderr);
}

void check_true(const char *file, int line, const char *what, int holds) {
  if (!holds) {
    begin_failure(file, line, what);
    fprintf(stderr, "false");
    end_failure();
  }
}

void check_integer(const char *file, int line, const char *what, long long actual, long long expected) {
  if (actual != expected) {
    begin_failure(file, line, what);
    fprintf(stderr, "%lld, not %lld", actual, expected);
    end_failure();
  }
}

/* Compilers and maths libraries may differ in the last digits. */
void check_real(const char *file, int line, const char *what, double actual, double expected) {
  double error = (actual - expected) / expected;
  if (actual != expected && !(error > -1e-6 && error < 1e-6) && !(actual != actual && expected != expected)) {
    begin_failure(file, line, what);
    fprintf(stderr, "%.17g, not %.17g", actual, expected);
    end_failure();
  }
}

void check_bytes(const char *file, int line, const char *what, const void *actual, size_t size, const char *expected,
                 size_t expected_size) {
  if (size != expected_size || memcmp(actual, expected, size) != 0) {
    begin_failure(file, line, what);
    print_bytes(actual, size);
    fprintf(stderr, ", not ");
    print_bytes(expected, expected_size);
    end_failure();
  }
}

void check_text(const char *file, int line, const char *what, const char *actual, const char *expected) {
  if (actual) {
    check_bytes(file, line, what, actual, strlen(actual), expected, strlen(expected));
  } else {
    begin_failure(file, line, what);
    fprintf(stderr, "null");
    end_failure();
  }
}

static int passes(const struct check_test *test) {
  int status = -1;
  fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    alarm(SECONDS_PER_TEST);
    if (!freopen("/dev/null", "r", stdin) || !freopen("/dev/null", "w", stdout))
      exit(1);
    test->run();
    exit(0);
  }
  if (child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status))
    fprintf(stderr, "%s died of signal %d\n", test->name, WTERMSIG(status));
  remove("lodestone-test.tmp");
  return status == 0;
}

int main(int count, char **names) {
  int run = 0, failed = 0;
  for (const struct check_test *test = check_tests; test->name; test++) {
    int is_wanted = count == 1;
    for (int i = 1; i < count; i++)
      is_wanted |= strcmp(names[i], test->name) == 0;
    run += is_wanted;
    if (is_wanted && !passes(test)) {
      printf("FAILED: %s\n", test->name);
      failed++;
    }
  }
  printf("%d of %d tests passed.\n", run - failed, run);
  return failed > 0 || run == 0;
}
