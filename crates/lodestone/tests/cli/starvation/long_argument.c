#include <string.h>

int main(int count, char **words) {
  return strlen(words[1]) == 5;
}
