static int sign(const char *text) {
  if (text[0] == '-')
    return -1;
  return text[0] != 0;
}

int main(int count, char **words) {
  if (count < 2)
    return 2;
  return 4 / (sign(words[1]) + 1);
}
