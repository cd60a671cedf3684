// Copies and fills of symbolic lengths and offsets, against what each byte must then be.
//@ options: --merge none
//@ paths: 4 0
#include <assert.h>
#include <klee/klee.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  unsigned char input[100], buffer[100], choices[30];
  klee_make_symbolic(input, sizeof input, "input");
  klee_make_symbolic(choices, sizeof choices, "choices");
  unsigned from = choices[0] & 15, to = choices[1] & 15, length = 20 + (choices[2] & 31), at = choices[3] & 63;
  unsigned is_reached = at - to < length;
  memset(buffer, 7, sizeof buffer);
  switch (klee_choose(4)) {
  case 0:
    memcpy(buffer + to, input + from, length);
    assert(buffer[at] == is_reached * input[is_reached * (at - to + from)] + !is_reached * 7);
    break;
  case 1:
    memset(buffer + to, input[0], length);
    assert(buffer[at] == is_reached * input[0] + !is_reached * 7);
    break;
  case 2: {
    unsigned char *block = malloc(length);
    memcpy(block, input + from, length);
    assert(block[length - 1] == input[from + length - 1]);
    free(block);
    break;
  }
  case 3:
    // Each move reads what the one before has written.
    for (int i = 0; i < 30; i++)
      memmove(input, input + (choices[i] & 1), sizeof input - (choices[i] & 1));
    buffer[0] = input[0];
  }
}
