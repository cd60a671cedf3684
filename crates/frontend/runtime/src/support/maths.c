/* Maths that is exact and short in terms of the engine's built-ins, and the helpers that clang calls for complex
 * numbers. Each is defined for float, double and long double. */
#include <engine.h>
#include <errno.h>
#include <floating.h>
#include <limits.h>

enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };

#define DEFINE_CLASSES(type, f)                                                            \
  int __fpclassify##f(type x) {                                                            \
    return __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x); \
  }                                                                                        \
  int isnan##f(type x) { return __builtin_isnan(x); }                                      \
  ALIAS(__isnan##f, isnan##f);                                                             \
  int isinf##f(type x) { return __builtin_isinf_sign(x); }                                 \
  ALIAS(__isinf##f, isinf##f);                                                             \
  int finite##f(type x) { return __builtin_isfinite(x); }                                  \
  ALIAS(__finite##f, finite##f);                                                           \
  int __signbit##f(type x) { return __builtin_signbit(x); }

/* x86 gives the least integer for a number that does not fit. */
#define DEFINE_ROUNDING(type, f, name, result, least_value, rounding)       \
  result name##f(type x) {                                                  \
    type whole = __builtin_##rounding##f(x);                                \
    if (!((whole >= (type)(least_value)) & (whole < -(type)(least_value)))) \
      return least_value;                                                   \
    return (result)whole;                                                   \
  }

#define DEFINE_PARTS(type, f)                                             \
  DEFINE_ROUNDING(type, f, lround, long, LONG_MIN, round)                 \
  DEFINE_ROUNDING(type, f, llround, long long, LLONG_MIN, round)          \
  DEFINE_ROUNDING(type, f, lrint, long, LONG_MIN, rint)                   \
  DEFINE_ROUNDING(type, f, llrint, long long, LLONG_MIN, rint)            \
  type modf##f(type x, type *whole) {                                     \
    *whole = __builtin_trunc##f(x);                                       \
    return __builtin_copysign##f(__builtin_isinf(x) ? 0 : x - *whole, x); \
  }

/* Scaling goes in steps that keep the number normal until the last, so that it is rounded once. */
#define DEFINE_SCALING(type, f, precision, max_exponent)                                      \
  static type power_of_two##f(int exponent) {                                                 \
    type power = 1;                                                                           \
    type factor = exponent < 0 ? 0.5F : 2;                                                    \
    for (int rest = exponent < 0 ? -exponent : exponent; rest; rest >>= 1) {                  \
      power *= rest & 1 ? factor : 1;                                                         \
      factor *= factor;                                                                       \
    }                                                                                         \
    return power;                                                                             \
  }                                                                                           \
  type ldexp##f(type x, int exponent) {                                                       \
    enum { UP = (max_exponent) - 1, LEAST = 2 - (max_exponent), DOWN = LEAST + (precision) }; \
    if ((x == 0) | !__builtin_isfinite(x))                                                    \
      return x + x;                                                                           \
    exponent = each(greatest(least(exponent, 3 * UP), -3 * UP));                              \
    for (; exponent > UP; exponent -= UP)                                                     \
      x *= power_of_two##f(UP);                                                               \
    for (; exponent < LEAST; exponent -= DOWN)                                                \
      x *= power_of_two##f(DOWN);                                                             \
    x *= power_of_two##f(exponent);                                                           \
    if ((x == 0) | __builtin_isinf(x))                                                        \
      errno = ERANGE;                                                                         \
    return x;                                                                                 \
  }                                                                                           \
  ALIAS(scalbn##f, ldexp##f);

/* When the plain formula gives NaN in both parts although an operand is infinite, C's Annex G wants an infinity. */
#define DEFINE_COMPLEX(type, f, mode)                                                                                  \
  static type direction##f(type part, bool infinite) {                                                                 \
    if (infinite)                                                                                                      \
      return __builtin_copysign##f(__builtin_isinf(part) ? 1 : 0, part);                                               \
    return __builtin_isnan(part) ? __builtin_copysign##f(0, part) : part;                                              \
  }                                                                                                                    \
  static bool is_infinite##f(type real, type imaginary) { return __builtin_isinf(real) | __builtin_isinf(imaginary); } \
  static type _Complex product##f(type a, type b, type c, type d, type scale) {                                        \
    return __builtin_complex(scale * (a * c - b * d), scale * (a * d + b * c));                                        \
  }                                                                                                                    \
  static bool is_lost##f(type _Complex z) { return __builtin_isnan(__real__ z) & __builtin_isnan(__imag__ z); }        \
  type _Complex __mul##mode##c3(type a, type b, type c, type d) {                                                      \
    type _Complex z = product##f(a, b, c, d, 1);                                                                       \
    if (!is_lost##f(z))                                                                                                \
      return z;                                                                                                        \
    bool left = is_infinite##f(a, b);                                                                                  \
    bool right = is_infinite##f(c, d);                                                                                 \
    if (!left && !right && !is_infinite##f(a * c, b * d) && !is_infinite##f(a * d, b * c))                             \
      return z;                                                                                                        \
    return product##f(direction##f(a, left), direction##f(b, left), direction##f(c, right), direction##f(d, right),    \
                      __builtin_inf##f());                                                                             \
  }                                                                                                                    \
  type _Complex __div##mode##c3(type a, type b, type c, type d) {                                                      \
    type _Complex z;                                                                                                   \
    if (__builtin_fabs##f(c) < __builtin_fabs##f(d)) {                                                                 \
      type ratio = c / d;                                                                                              \
      z = __builtin_complex((a * ratio + b) / (c * ratio + d), (b * ratio - a) / (c * ratio + d));                     \
    } else {                                                                                                           \
      type ratio = d / c;                                                                                              \
      z = __builtin_complex((b * ratio + a) / (d * ratio + c), (b - a * ratio) / (d * ratio + c));                     \
    }                                                                                                                  \
    if (!is_lost##f(z))                                                                                                \
      return z;                                                                                                        \
    type infinity = __builtin_inf##f();                                                                                \
    if (c == 0 && d == 0)                                                                                              \
      return __builtin_complex(__builtin_copysign##f(infinity, c) * a, __builtin_copysign##f(infinity, c) * b);        \
    if (is_infinite##f(a, b) && __builtin_isfinite(c) && __builtin_isfinite(d))                                        \
      return product##f(direction##f(a, true), direction##f(b, true), c, -d, infinity);                                \
    if (is_infinite##f(c, d) && __builtin_isfinite(a) && __builtin_isfinite(b))                                        \
      return product##f(a, b, direction##f(c, true), -direction##f(d, true), 0);                                       \
    return z;                                                                                                          \
  }

#define DEFINE_ALL(type, f, mode, limits)                                  \
  DEFINE_CLASSES(type, f)                                                  \
  DEFINE_PARTS(type, f)                                                    \
  DEFINE_SCALING(type, f, __##limits##_MANT_DIG__, __##limits##_MAX_EXP__) \
  DEFINE_COMPLEX(type, f, mode)

#pragma STDC FP_CONTRACT OFF
DEFINE_ALL(float, f, s, FLT)
DEFINE_ALL(double, , d, DBL)
DEFINE_ALL(long double, l, x, LDBL)

/* Splits off the exponent. Only zeros, subnormals and non-numbers take a path of their own. */
static struct float_fields normalise(struct float_format format, struct float_fields fields, int *exponent) {
  *exponent = 0;
  if ((fields.significand == 0) | (fields.exponent == special_exponent(format)))
    return fields;
  int shift = 0;
  if (fields.exponent == 0)
    shift = __builtin_clzll(fields.significand) - (64 - format.precision);
  *exponent = unit_exponent(format, fields.exponent) + format.precision - shift;
  return (struct float_fields){fields.significand << shift, exponent_bias(format) - 1, fields.negative};
}

double frexp(double x, int *exponent) {
  struct float_fields fields = unpack_float(DOUBLE_FORMAT, BITS_AS(uint64_t, double, x));
  return BITS_AS(double, uint64_t, pack_float(DOUBLE_FORMAT, normalise(DOUBLE_FORMAT, fields, exponent)));
}

float frexpf(float x, int *exponent) { return (float)frexp(x, exponent); }

long double frexpl(long double x, int *exponent) {
  require_x87();
  union extended number = {x};
  struct float_fields fields = {number.significand, number.sign_and_exponent & 0x7fff, number.sign_and_exponent >> 15};
  fields = normalise(EXTENDED_FORMAT, fields, exponent);
  number.significand = fields.significand;
  number.sign_and_exponent = (uint16_t)(fields.negative << 15 | fields.exponent);
  return number.value;
}

/* x86 has the modes in bits 10 and 11, in the order of __lodestone_rounding. */
enum { MODE_SHIFT = 10 };

int fegetround(void) { return __lodestone_rounding(-1) << MODE_SHIFT; }

int fesetround(int mode) {
#if !defined __x86_64__ && !defined __i386__
  if (mode != 0)
    __lodestone_unsupported("a rounding mode other than to nearest, on another target than x86");
#endif
  if (mode & ~(3 << MODE_SHIFT))
    return 1;
  __lodestone_rounding(mode >> MODE_SHIFT);
  return 0;
}

int __flt_rounds(void) { return (int[]){1, 3, 2, 0}[__lodestone_rounding(-1)]; }
