#include <stdint.h>
#include <stdio.h>
#include <string.h>

static uint64_t scramble(const unsigned char *key) {
  uint64_t a, b;
  memcpy(&a, key, 8);
  memcpy(&b, key + 8, 8);
  for (int round = 0; round < 1500; round++) {
    b ^= a;
    b *= b | 1;
    b ^= b >> 31;
    a += b;
  }
  return a ^ b;
}
static int classify(int level) {
  if (level < 0)
    return 1;
  if (level > 100)
    return 2;
  return 0;
}
int level;
int main(void) {
  unsigned char key[16];
  if (fread(key, 1, 16, stdin) != 16)
    return 0;
  if (scramble(key) == 0x0123456789abcdef)
    return classify(level);
  return 0;
}
