#include "digest.h"
#include <getopt.h>

int main(int argc, char **argv) {
  static const struct option options[] = {
      {"all", no_argument, NULL, 'a'}, {"also", required_argument, NULL, 'b'}, {"c", optional_argument, NULL, 'c'}, {0}};
  for (int option; (option = getopt_long(argc, argv, "ab:c::", options, NULL)) != -1;) {
    note(option);
    note(optarg ? *optarg : -1);
  }
  return note(optind);
}
