#include "digest.h"
#include <sys/stat.h>

int main(int argc, char **argv) {
  char line[4] = "";
  struct stat status;
  if (*argv[1] == '/')
    return 0;
  FILE *file = fopen(argv[1], "r+");
  if (!file)
    return note(errno);
  note(fstat(fileno(file), &status) + status.st_mode + status.st_size);
  fseek(file, klee_range(-1, 4, "offset"), SEEK_SET);
  fputs(fgets(line, sizeof line, stdin), file);
  rewind(file);
  for (int c; (c = getc(file)) != EOF;)
    note(c);
  return digest;
}
