/* Splits N symbolic bytes into rows and fields with libcsv (Debian source package libcsv). */
#include <csv.h>
#include <klee/klee.h>

static void count_field(void *text, size_t length, void *count) { *(size_t *)count += length; }
static void count_row(int terminator, void *count) { ++*(size_t *)count; }

int main(void) {
  char text[N];
  klee_make_symbolic(text, sizeof text, "text");
  struct csv_parser parser;
  size_t count = 0;
  csv_init(&parser, CSV_STRICT);
  if (csv_parse(&parser, text, sizeof text, count_field, count_row, &count) == sizeof text)
    csv_fini(&parser, count_field, count_row, &count);
  csv_free(&parser);
  return 0;
}
