/* Floating point in each format. The values keep the x87's extra precision from showing. */
#include "show.h"

#define CLASSIFY(x)                                                                                \
  (__builtin_fpclassify(1, 2, 3, 4, 5, x) + 8 * !!__builtin_isnan(x) + 16 * __builtin_isinf_sign(x) + \
   64 * !!__builtin_isfinite(x) + 128 * !!__builtin_isnormal(x) + 256 * !!__builtin_signbit(x))

OPAQUE void classify(float f, double d, long double l) {
  SHOW(CLASSIFY(f));
  SHOW(CLASSIFY(d));
  SHOW(CLASSIFY(l));
}

OPAQUE void compare(double a, double b) {
  SHOW((a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * !(a > b) + 32 * __builtin_isunordered(a, b));
}

OPAQUE void compute(double a, float b) {
  SHOW(a * b + 0.5);
  SHOW(-a / 4 - b);
  SHOW(__builtin_fabs(a) + __builtin_copysign(3, a) + __builtin_fabsf(b));
  SHOW(__builtin_floor(a) + 10 * __builtin_ceil(a) + 100 * __builtin_trunc(a) + 1000 * __builtin_round(a));
  SHOW(__builtin_rint(a) + __builtin_fmin(a, b) * __builtin_fmax(a, b));
  SHOW(__builtin_fma(a, a, b) + __builtin_sqrt(a * a) + __builtin_powi(a, 3));
  SHOW((int)a + (long long)b + (unsigned char)__builtin_fabs(a));
  SHOW((float)(int)a + (double)(unsigned long long)(a * a));
  long double precise = (long double)a / 3 + 0x1.0000000000000002p0L;
  show_line(__LINE__, &precise, 10);
  SHOW((double)-precise);
}

int main(void) {
  static const double special[] = {0.0, -0.0, 1.5, -__builtin_inf(), __builtin_inf(), __builtin_nan("")};
  for (int i = 0; i < COUNT(special); i++) {
    if (special[i] == special[i])
      classify(special[i], special[i], special[i]);
    for (int j = 0; j < COUNT(special); j++)
      compare(special[i], special[j]);
  }
  classify(__builtin_nanf(""), -__builtin_nan(""), __builtin_nanl(""));
  classify(__FLT_DENORM_MIN__, -__DBL_DENORM_MIN__, __LDBL_DENORM_MIN__);
  classify(-__FLT_MIN__, __DBL_MAX__, __LDBL_MIN__);
  compute(2.5, -1.25f);
  compute(-7.75, 3);
  return 0;
}
