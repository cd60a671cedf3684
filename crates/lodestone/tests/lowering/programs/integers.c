/* Integer operations at usual, odd and wide widths, and the idioms that become intrinsics. */
#include "show.h"

OPAQUE void pair(int32_t a, int32_t b) {
  uint32_t x = a, y = b, u;
  int32_t s;
  SHOW(x * y + (x ^ y) - (x | y));
  if (b != 0 && b != -1)
    SHOW(a / b + a % b + x / y + x % y);
  SHOW((a >> (y & 31)) ^ (x >> (y & 15)) ^ (x << (y & 7)));
  SHOW(y < 32 ? x << y : 0);
  SHOW(__builtin_add_overflow(a, b, &s) + (uint32_t)s);
  SHOW(__builtin_sub_overflow(a, b, &s) + (uint32_t)s);
  SHOW(__builtin_mul_overflow(a, b, &s) + (uint32_t)s);
  SHOW(__builtin_mul_overflow(x, y, &u) + u);
  SHOW(__builtin_add_overflow(a, y, &u) + u);
  SHOW(x + y < x ? UINT32_MAX : x + y);
  SHOW(x > y ? x - y : 0);
  int64_t sum = (int64_t)a + b, difference = (int64_t)a - b;
  SHOW((int32_t)(sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum));
  SHOW((int32_t)(difference > INT32_MAX ? INT32_MAX : difference < INT32_MIN ? INT32_MIN : difference));
  SHOW((a < b ? a : b) ^ (x > y ? x : y));
  SHOW((a > b) - (a < b));
  SHOW(__builtin_rotateleft32(x, y) + __builtin_rotateright32(x, y) + __builtin_rotateleft32(x, 5));
  SHOW(x << 7 | y >> 25);

  _BitInt(13) narrow = (_BitInt(13))a >> 2;
  unsigned _BitInt(77) wide = (unsigned _BitInt(77))x * y << 9;
  SHOW((int)narrow);
  SHOW((uint64_t)(wide >> 13));
}

OPAQUE void single(int32_t a) {
  uint32_t x = a;
  SHOW(__builtin_popcount(x) + __builtin_parity(x) + __builtin_ffs(a));
  SHOW(x ? __builtin_clz(x) * 64 + __builtin_ctzll(x) : -1);
  SHOW(__builtin_bswap32(x) + __builtin_bswap16(x) + __builtin_bitreverse32(x));
  SHOW(a == INT32_MIN ? 0 : __builtin_abs(a));
  SHOW(__builtin_expect(a > 0, 1));
  struct { int low : 3; unsigned middle : 11; long long high : 35; } bits = {a, x, a};
  bits.middle++;
  SHOW(bits.low + bits.middle + bits.high);
#ifdef __SIZEOF_INT128__
  __int128 big = (__int128)a * 0x123456789abcdef0 * 1000;
  SHOW(big / 7 + ((__int128)1 << 100));
  switch (big) {
  case 0: SHOW(0); break;
  case (__int128)0x123456789abcdef0 * 1000:
  case (__int128)0x123456789abcdef0 * -1000: SHOW(1); break;
  default: SHOW(2);
  }
#endif
}

/* Each of these goes wrong if a read of a variable is moved past an assignment to it. */
OPAQUE void variables(int a, int b) {
  int old = a++;
  SHOW(old * 100 + a);
  for (int i = 0; i < 3; i++) {
    int t = a;
    a = b;
    b = t + i;
  }
  SHOW(a * 100 + b);
  int c = a = b = b + 1;
  SHOW(a-- + ++c * 100);
  SHOW(({ int t = a; a = 7; t; }) + (b ? b-- : c));
  SHOW(a + b);
}

int main(void) {
  static const int32_t values[] = {0, 1, -1, 33, INT32_MAX, INT32_MIN, 0x12345678};
  for (int i = 0; i < COUNT(values); i++) {
    single(values[i]);
    for (int j = 0; j < COUNT(values); j++)
      pair(values[i], values[j]);
  }
  variables(3, 4);
  return 0;
}
