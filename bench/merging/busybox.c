/* Drivers for BusyBox: helpers of its library, and two whole utilities. */
#include "libbb.h"

#include "driver.h"

int basename_main(int argc, char **argv);

/* BusyBox keeps these two with its table of applets, which we do not build. */
static int error_number;
int *const bb_errno = &error_number;

unsigned FAST_FUNC string_array_len(char **strings) {
  unsigned count = 0;
  while (strings[count])
    count++;
  return count;
}

/* An argument that is not an option. */
static char *symbolic_operand(void) {
  char *operand = symbolic_string();
  klee_assume(operand[0] != '-');
  return operand;
}

static intptr_t drive_endofname(void) {
  const char *text = symbolic_string();
  return endofname(text) - text;
}

/* Finds the second word of a line. */
static intptr_t drive_skip_whitespace(void) {
  const char *line = symbolic_string();
  return skip_whitespace(skip_non_whitespace(skip_whitespace(line))) - line;
}

static intptr_t drive_trim(void) {
  char *line = symbolic_string();
  return trim(line) - line;
}

static intptr_t drive_index_in_strings(void) {
  return index_in_strings("start\0stop\0status\0restart\0reload\0", symbolic_string());
}

static intptr_t drive_basename(void) {
  char *argv[] = {"basename", symbolic_operand(), ".c", NULL};
  return basename_main(3, argv);
}

static intptr_t drive_echo(void) {
  char *argv[] = {"echo", "-e", symbolic_operand(), NULL};
  return echo_main(3, argv);
}
