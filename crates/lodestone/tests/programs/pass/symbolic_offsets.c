// Writes at symbolic offsets change what they cover and nothing else.
//@ bits: 32 64
//@ paths: 1 0
#include <assert.h>
#include <klee/klee.h>
#include <string.h>

struct record {
  unsigned char bytes[100];
  int *pointer;
  short words[8];
};

int main(void) {
  int target = 5, i = klee_range(0, 96, "i"), j = klee_range(0, 96, "j"), word = 0x04030201;
  struct record record = {.pointer = &target};
  record.bytes[i] = 9;
  assert(record.bytes[j] == 9 * (i == j));
  memcpy(record.bytes + i, &word, 4);
  assert(record.bytes[j] == ((unsigned)(j - i) < 4) * (j - i + 1));
  record.bytes[50] = 7;
  assert((record.bytes[j] == 7) == (j == 50));
  record.words[i & 7] = -2;
  assert(((unsigned char *)record.words)[2 * (i & 7) + 1] == 0xff);
  assert(*record.pointer == 5);
  memset(record.bytes, 1, j);
  assert((record.bytes[60] == 1) >= (j > 60));
  assert((record.bytes[50] == 7) == (j <= 50));
  return 0;
}
