/* Error messages: perror, <error.h> and <err.h>. */
#include <process.h>
#include <stdlib.h>
#include <stream.h>
#include <string.h>

unsigned error_message_count;
int error_one_per_line;
void (*error_print_progname)(void);

void perror(const char *prefix) {
  if (prefix && *prefix)
    fprintf(stderr, "%s: ", prefix);
  fprintf(stderr, "%s\n", strerror(errno));
}

static void begin_error(const char *separator) {
  fflush(stdout);
  if (error_print_progname)
    error_print_progname();
  else
    fprintf(stderr, "%s%s", program_invocation_name, separator);
}

static void finish_error(int status, int number, const char *format, va_list arguments) {
  vfprintf(stderr, format, arguments);
  error_message_count++;
  if (number)
    fprintf(stderr, ": %s", strerror(number));
  fputc('\n', stderr);
  fflush(stderr);
  if (status)
    exit(status);
}

void error(int status, int number, const char *format, ...) {
  begin_error(": ");
  va_list arguments;
  va_start(arguments, format);
  finish_error(status, number, format, arguments);
  va_end(arguments);
}

void error_at_line(int status, int number, const char *file, unsigned line, const char *format, ...) {
  static const char *last_file;
  static unsigned last_line;
  if (error_one_per_line) {
    if (line == last_line && (file == last_file || (file && last_file && strcmp(file, last_file) == 0)))
      return;
    last_file = file;
    last_line = line;
  }
  begin_error(":");
  fprintf(stderr, file ? "%s:%u: " : " ", file, line);
  va_list arguments;
  va_start(arguments, format);
  finish_error(status, number, format, arguments);
  va_end(arguments);
}

static void warning(const char *reason, const char *format, va_list arguments) {
  fprintf(stderr, "%s: ", program_invocation_short_name);
  if (format)
    vfprintf(stderr, format, arguments);
  fprintf(stderr, "%s%s\n", format && reason ? ": " : "", reason ? reason : "");
}

void vwarn(const char *format, va_list arguments) { warning(strerror(errno), format, arguments); }

void vwarnx(const char *format, va_list arguments) { warning(NULL, format, arguments); }

_Noreturn void verr(int status, const char *format, va_list arguments) {
  vwarn(format, arguments);
  exit(status);
}

_Noreturn void verrx(int status, const char *format, va_list arguments) {
  vwarnx(format, arguments);
  exit(status);
}

void warn(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vwarn(format, arguments);
  va_end(arguments);
}

void warnx(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vwarnx(format, arguments);
  va_end(arguments);
}

_Noreturn void err(int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  verr(status, format, arguments);
}

_Noreturn void errx(int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  verrx(status, format, arguments);
}
