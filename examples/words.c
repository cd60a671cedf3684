/* Adds up the numbers in its argument, counts its words, and says whether the sum is the greater. */

static const char *read_number(const char *at, int *sum) {
  int value = 0;
  while (*at >= '0' && *at <= '9')
    value = (10 * value + (*at++ - '0')) % 10000;
  *sum += value;
  return at;
}

static const char *skip_word(const char *at) {
  while (*at && *at != ' ')
    at++;
  return at;
}

int main(int argc, char **argv) {
  int sum = 0, words = 0;
  for (const char *at = argc > 1 ? argv[1] : ""; *at;) {
    if (*at == ' ') {
      at++;
    } else if (*at >= '0' && *at <= '9') {
      at = read_number(at, &sum);
    } else {
      at = skip_word(at);
      words++;
    }
  }
  return sum > words;
}
