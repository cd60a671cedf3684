#include "check.h"
#include <getopt.h>

int __posix_getopt(int, char *const *, const char *);

static int flag;
static const struct option options[] = {
    {"all", no_argument, NULL, 'a'},        {"almost", no_argument, &flag, 7},     {"block", required_argument, NULL, 'b'},
    {"color", optional_argument, NULL, 'c'}, {"colour", optional_argument, NULL, 'c'}, {"al", no_argument, NULL, 300},
    {0}};

static void parse(int style, const char *letters, int argc, char **argv) {
  optind = 0;
  for (int result = 0; result != -1;) {
    int index = flag = -1;
    if (style == 0)
      result = getopt(argc, argv, letters);
    else if (style == 1)
      result = __posix_getopt(argc, argv, letters);
    else
      result = (style == 2 ? getopt_long_only : getopt_long)(argc, argv, letters, options, &index);
    printf("%d %d %d %d %d %s\n", result, optind, optopt, index, flag, optarg ? optarg : "-");
  }
}

static void show_words(char **argv) {
  for (; *argv; argv++)
    printf("'%s' ", *argv);
  putchar('\n');
}

int main(void) {
  REPEAT(500) {
    char *argv[8] = {"program"};
    int argc = 1 + (int)below(7);
    for (int i = 1; i < argc; i++)
      argv[i] = (char *)PICK("x", "y", "z", "", "-", "--", "-a", "-ab", "-bv", "-b", "-c", "-acv", "-q", "-:", "-\xe9", "--a", "--al",
                             "--alm", "--all=1", "--block", "--b=", "--col", "--color=v", "--none", "--=", "-all", "-co");
    const char *letters = PICK("ab:c::", "ab:c::", ":ab:c::", "+ab:", "-ab:", "+:b:");
    int style = (int)below(5);
    opterr = round % 8;
    printf("style %d, %s: ", style, letters);
    show_words(argv);
    SHOW_STDERR(parse(style, letters, argc, argv));
    show_words(argv);
  }
}
