int main(int count, char **words) {
  for (volatile int i = 0; i < 1000000 * count; i++) {}
  return count < 2 ? 0 : 4 / words[1][0];
}
