#include "check.h"
#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <math.h>

static const double specials[] = {0, -0.0, 0.5, -1.5, 2.5, 3, 1e10, -1e19, DBL_MAX, DBL_MIN, 5e-324, 1e-40, INFINITY, -INFINITY, NAN};

/* The sign of a NaN that an operation makes is the processor's choice. */
static void show_real(long double x) { printf("%La ", x != x ? NAN : x); }

#define EXERCISE(type, f, x, exponent)                                                                   \
  do {                                                                                                   \
    type value = (type)(x), whole;                                                                       \
    int power;                                                                                           \
    printf("%d %d %d %d %d ", __fpclassify##f(value), !!(isnan##f)(value), (isinf##f)(value), !!finite##f(value), \
           !!__signbit##f(value));                                                                       \
    printf("%lld %lld ", llround##f(value), llrint##f(value));                                           \
    if (fabsl(value) < 1e9)                                                                              \
      printf("%ld %ld ", lround##f(value), lrint##f(value));                                             \
    show_real(modf##f(value, &whole));                                                                   \
    show_real(whole);                                                                                    \
    show_real(frexp##f(value, &power));                                                                  \
    errno = 0;                                                                                           \
    show_real(ldexp##f(value, exponent));                                                                \
    printf("%d %d\n", power, errno);                                                                     \
  } while (0)

static void exercise(double x, int exponent) {
  EXERCISE(float, f, x, exponent);
  EXERCISE(double, , x, exponent);
  EXERCISE(long double, l, x, exponent);
}

#define COMBINE(type, a, b, c, d)                                                                     \
  do {                                                                                                \
    type complex x = __builtin_complex((type)(a), (type)(b)), y = __builtin_complex((type)(c), (type)(d)); \
    type complex results[] = {x * y, x / y};                                                          \
    EACH(z, results) {                                                                                \
      show_real(__real__ *z + 0);                                                                     \
      show_real(__imag__ *z + 0);                                                                     \
    }                                                                                                 \
  } while (0)

#define ERROR_OF(call) (errno = 0, (void)(call), printf("%d ", errno))
#define ERRORS_OF(name, ...) (printf(#name " "), ERROR_OF(name(__VA_ARGS__)), ERROR_OF(name##f(__VA_ARGS__)))

static void show_errors(double x) {
  printf("%g: ", x);
  ERRORS_OF(sqrt, x), ERRORS_OF(sin, x), ERRORS_OF(cos, x), ERRORS_OF(tan, x), ERRORS_OF(asin, x), ERRORS_OF(acos, x);
  ERRORS_OF(sinh, x), ERRORS_OF(cosh, x), ERRORS_OF(acosh, x), ERRORS_OF(atanh, x), ERRORS_OF(erfc, x);
  ERRORS_OF(exp, x), ERRORS_OF(exp2, x), ERRORS_OF(exp10, x), ERRORS_OF(expm1, x), ERRORS_OF(lgamma, x);
  ERRORS_OF(log, x), ERRORS_OF(log2, x), ERRORS_OF(log10, x), ERRORS_OF(log1p, x), ERRORS_OF(tgamma, x);
  putchar('\n');
}

int main(void) {
  static const double awkward[] = {0, 1, -1, 0.5, -2, 1000, -1000.5, INFINITY, -INFINITY, NAN};
  EACH(x, awkward) {
    show_errors(*x);
    EACH(y, awkward) {
      ERRORS_OF(pow, *x, *y), ERRORS_OF(fmod, *x, *y), ERRORS_OF(remainder, *x, *y), ERRORS_OF(atan2, *x, *y);
      printf("of %g and %g\n", *x, *y);
    }
  }
  int exponents[] = {0, -1, 60, -140, -1074, 1100, -16400, INT_MAX, INT_MIN};
  EACH(x, specials) EACH(exponent, exponents) exercise(*x, *exponent);
  REPEAT(60) {
    double x = (int32_t)next() / 1024.0;
    exercise(x, (int)below(2400) - 1200);
  }
  REPEAT(200) {
    static const double parts[] = {0, 2, -2, 2, INFINITY, -INFINITY, NAN};
    double operands[4];
    EACH(operand, operands) printf("%g ", *operand = parts[below(COUNT(parts))]);
    COMBINE(float, operands[0], operands[1], operands[2], operands[3]);
    COMBINE(double, operands[0], operands[1], operands[2], operands[3]);
    COMBINE(long double, operands[0], operands[1], operands[2], operands[3]);
    putchar('\n');
  }
  SHOW(fesetround(FE_TONEAREST) + fegetround());
}
