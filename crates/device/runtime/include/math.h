#pragma once

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()

#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf_sign(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)

/* The functions of one argument and of two. Each is also there for float, with an f at its end. */
#define __LODESTONE_MATHS(ONE, TWO)                                                                          \
  ONE(fabs) ONE(trunc) ONE(floor) ONE(ceil) ONE(round) ONE(rint) ONE(nearbyint) ONE(sqrt) ONE(exp) ONE(exp2) \
  ONE(log) ONE(log2) ONE(log10) ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh) ONE(cosh) \
  ONE(tanh) TWO(copysign) TWO(fmin) TWO(fmax) TWO(fmod) TWO(hypot) TWO(pow) TWO(atan2)
#define __LODESTONE_OF_ONE(name) \
  double name(double x);         \
  float name##f(float x);
#define __LODESTONE_OF_TWO(name)   \
  double name(double x, double y); \
  float name##f(float x, float y);
__LODESTONE_MATHS(__LODESTONE_OF_ONE, __LODESTONE_OF_TWO)

double frexp(double x, int *exponent);
float frexpf(float x, int *exponent);
double ldexp(double x, int exponent);
float ldexpf(float x, int exponent);
double modf(double x, double *whole);
float modff(float x, float *whole);
long lround(double x);
long lroundf(float x);
long lrint(double x);
long lrintf(float x);
