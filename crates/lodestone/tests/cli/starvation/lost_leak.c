#include <stdlib.h>

int main(int count, char **words) {
  if (count > 1 && words[1][0] == 'x') {
    char *block = malloc(4); // bug: leak
    block[0] = 1;
    block = 0;
  }
  return 0;
}
