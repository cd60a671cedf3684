/* Vectors, both written by hand and made from loops by the optimiser. */
#include "show.h"

typedef int32_t ints __attribute__((vector_size(16)));
typedef uint8_t bytes __attribute__((vector_size(16)));
typedef uint64_t longs __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));
typedef int16_t shorts __attribute__((vector_size(8)));

static ints table[] = {{1, -2, 3, -4}, {50, 60, -70, 80}};

OPAQUE void by_hand(ints a, ints b, int lane) {
  SHOW(a * b + 7 - (a ^ b) / b);
  SHOW(a < b);
  SHOW(b >> (a & 3));
  SHOW(__builtin_shufflevector(a, b, 7, 0, 5, 2));
  SHOW((bytes)a + (bytes)b);
  SHOW((longs)a << 4);
  SHOW(__builtin_convertvector(a, floats) * 0.5f);
  SHOW((uint64_t)__builtin_convertvector(b, shorts) + 1);
  SHOW((shorts)(uint64_t)(lane * 0x0102030405060708));
  SHOW(a[lane]);
  b[lane] = 99;
  SHOW(b);
  SHOW(__builtin_elementwise_max(a, b) + __builtin_elementwise_abs(a));
  SHOW(__builtin_reduce_min(a) + __builtin_reduce_xor(b));
}

OPAQUE void by_the_optimiser(const uint8_t *restrict in, uint8_t *restrict out, int n) {
  int sum = 0, largest = 0, found = 0;
  for (int i = 0; i < n; i++)
    out[i] = in[i] + 200 > 255 ? 255 : in[i] + 200;
  for (int i = 0; i < n; i++)
    sum += in[i] * out[n - 1 - i];
  for (int i = 0; i < n; i++)
    largest = in[i] > largest ? in[i] : largest;
  for (int i = 0; i < n; i++)
    if (in[i] == 21)
      found = 3;
  SHOW(sum + largest + found);
}

OPAQUE int any_of(const int *four) {
  return (four[0] == 1) | (four[1] == 7) | (four[2] == 3) | (four[3] == 9);
}

int main(void) {
  for (int lane = 0; lane < 4; lane++)
    by_hand(table[lane % 2], table[1 - lane % 2], lane);
  uint8_t in[70], out[70];
  for (int i = 0; i < COUNT(in); i++)
    in[i] = i * 7;
  by_the_optimiser(in, out, COUNT(in));
  show_line(__LINE__, out, 64);
  SHOW(any_of((int[]){0, 0, 3, 0}) + 2 * any_of((int[]){0, 0, 0, 0}));
  return 0;
}
