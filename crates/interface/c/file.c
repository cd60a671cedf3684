/* Gives the name of a file in the working folder. With null for its contents, it keeps those that it has. */
static inline const char *test_file(const void *contents, size_t size) {
  static const char name[] = "lodestone-test.tmp";
  FILE *file = fopen(name, contents ? "wb" : "ab");
  if (!file || (contents && fwrite(contents, 1, size, file) != size) || fclose(file) != 0) {
    perror(name);
    exit(2);
  }
  return name;
}
