/* <math.h> for double and float. Rounding, fmod and sqrt are exact; the rest are series, good to about 13 digits for
 * arguments of ordinary size. None sets errno. */
#include <math.h>
#include <stdint.h>

enum { FRACTION_BITS = 52, BIAS = 1023 };

union number {
  double value;
  uint64_t bits;
};

double fabs(double x) { return __builtin_fabs(x); }
double copysign(double x, double y) { return __builtin_copysign(x, y); }
double fmin(double x, double y) { return x < y || isnan(y) ? x : y; }
double fmax(double x, double y) { return x > y || isnan(y) ? x : y; }

double trunc(double x) {
  union number number = {x};
  int exponent = (int)(number.bits >> FRACTION_BITS & 0x7ff) - BIAS;
  if (exponent < FRACTION_BITS)
    number.bits &= UINT64_MAX << (exponent < 0 ? 63 : FRACTION_BITS - exponent);
  return number.value;
}

double floor(double x) {
  double whole = trunc(x);
  return whole > x ? whole - 1 : whole;
}

double ceil(double x) { return -floor(-x); }

double round(double x) {
  double whole = trunc(x);
  return fabs(x - whole) >= 0.5 ? whole + copysign(1, x) : whole;
}

double rint(double x) { return fabs(x) < 0x1p52 ? copysign(fabs(x) + 0x1p52 - 0x1p52, x) : x; }
double nearbyint(double x) { return rint(x); }

double fmod(double x, double y) {
  if (!isfinite(x) || isnan(y) || y == 0)
    return NAN;
  double rest = fabs(x);
  double step = fabs(y);
  while (step * 2 <= rest)
    step *= 2;
  while (rest >= fabs(y)) {
    if (rest >= step)
      rest -= step;
    step /= 2;
  }
  return copysign(rest, x);
}

/* A bit at a time, with one to spare for rounding. A root is never exactly halfway. */
double sqrt(double x) {
  if (!(x > 0) || isinf(x))
    return x < 0 ? NAN : x;
  int exponent;
  uint64_t rest = (uint64_t)(frexp(x, &exponent) * 0x1p53) << (~exponent & 1);
  uint64_t root = 0;
  for (uint64_t bit = (uint64_t)1 << 52; bit; bit >>= 1, rest <<= 1) {
    if (rest >= 2 * root + bit) {
      rest -= 2 * root + bit;
      root += bit;
    }
  }
  return ldexp((double)(root + (rest > 2 * root)), ((exponent - 1) >> 1) - FRACTION_BITS);
}

double hypot(double x, double y) {
  double big = fmax(fabs(x), fabs(y));
  return big == 0 || isinf(big) ? big : big * sqrt(x / big * (x / big) + y / big * (y / big));
}

/* The sum of `square` to the n over 2n + 1, from which come the logarithm and the arc tangent. */
static double odd_series(double square) {
  double sum = 0;
  for (int n = 11; n >= 0; n--)
    sum = sum * square + 1.0 / (2 * n + 1);
  return sum;
}

double exp(double x) {
  if (!(fabs(x) < 746))
    return x < 0 ? 0 : x * INFINITY;
  double doublings = rint(x / M_LN2);
  /* The logarithm of 2, in two parts. */
  double rest = x - doublings * 0x1.62e42feep-1 - doublings * 0x1.a39ef35793c76p-33;
  double sum = 1;
  for (int n = 13; n > 0; n--)
    sum = 1 + sum * rest / n;
  return ldexp(sum, (int)doublings);
}

double log2(double x) {
  if (!(x > 0) || isinf(x))
    return x == 0 ? -INFINITY : x < 0 ? NAN : x;
  int exponent;
  double fraction = frexp(x, &exponent);
  if (fraction < M_SQRT1_2) {
    fraction *= 2;
    exponent--;
  }
  double ratio = (fraction - 1) / (fraction + 1);
  return exponent + 2 * ratio * odd_series(ratio * ratio) / M_LN2;
}

double log(double x) { return log2(x) * M_LN2; }

double pow(double x, double y) {
  if (x == 1 || y != trunc(y) || fabs(y) > 1024)
    return x == 1 ? 1 : exp(y * log(y == trunc(y) ? fabs(x) : x)) * (x < 0 && fabs(fmod(y, 2)) == 1 ? -1 : 1);
  double power = 1;
  for (unsigned rest = (unsigned)fabs(y); rest; rest /= 2) {
    power *= rest % 2 ? x : 1;
    x *= x;
  }
  return y < 0 ? 1 / power : power;
}

double exp2(double x) { return pow(2, x); }

/* Exact at the powers of ten, by which programs count digits. */
double log10(double x) {
  double near = log(x) / M_LN10;
  return fabs(near) < 23 && pow(10, rint(near)) == x ? rint(near) : near;
}

/* The sine of `x` plus so many quarter turns. */
static double turned_sine(double x, int quarters) {
  if (!isfinite(x))
    return NAN;
  x = fabs(x) < 0x1p20 ? x : fmod(x, 2 * M_PI);
  double nearest = rint(x / M_PI_2);
  /* A quarter turn, in two parts. */
  double rest = x - nearest * 0x1.921fb544p0 - nearest * 0x1.0b4611a626331p-34;
  quarters += (int)nearest;
  double sum = 1;
  for (int n = 17 - (quarters & 1); n > 1; n -= 2)
    sum = 1 - sum * rest * rest / (n * (n - 1));
  return (quarters & 1 ? sum : sum * rest) * (quarters & 2 ? -1 : 1);
}

double sin(double x) { return turned_sine(x, 0); }
double cos(double x) { return turned_sine(x, 1); }
double tan(double x) { return sin(x) / cos(x); }

double atan(double x) {
  if (fabs(x) > 1)
    return copysign(M_PI_2, x) - atan(1 / x);
  for (int halvings = 0; halvings < 2; halvings++)
    x /= 1 + sqrt(1 + x * x);
  return 4 * x * odd_series(-x * x);
}

double atan2(double y, double x) {
  double angle = y == 0 && !isnan(x) ? 0 : atan(isinf(y) && isinf(x) ? 1 : fabs(y / x));
  return copysign(signbit(x) ? M_PI - angle : angle, y);
}

double asin(double x) { return atan2(x, sqrt((1 - x) * (1 + x))); }
double acos(double x) { return atan2(sqrt((1 - x) * (1 + x)), x); }
double cosh(double x) { return (exp(x) + exp(-x)) / 2; }

double sinh(double x) {
  double square = x * x;
  return square < 1e-4 ? x * (1 + square / 6 * (1 + square / 20)) : (exp(x) - exp(-x)) / 2;
}

double tanh(double x) { return fabs(x) > 20 ? copysign(1, x) : sinh(x) / cosh(x); }

#define FLOAT_OF_ONE(name) \
  float name##f(float x) { return (float)name((double)x); }
#define FLOAT_OF_TWO(name) \
  float name##f(float x, float y) { return (float)name((double)x, (double)y); }
__LODESTONE_MATHS(FLOAT_OF_ONE, FLOAT_OF_TWO)
