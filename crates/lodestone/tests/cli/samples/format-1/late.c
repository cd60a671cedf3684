/* Its first paths end at once, and the others only after a long loop. */
int main(int count, char **words) {
  if (words[1][0] == 'a')
    return 1;
  if (words[1][0] == 'b')
    return 8 / words[1][1];
  for (volatile int i = 0; i < 3000000; i++) {}
  return words[1][0] == 'c' ? 4 / words[1][1] : 0;
}
