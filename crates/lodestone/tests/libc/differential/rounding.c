#include "check.h"
#include <fenv.h>
#include <float.h>
#include <math.h>
#pragma STDC FP_CONTRACT OFF

#define BITS_OF(type, value) dump(&(type){value}, sizeof(type) > 8 ? 10 : sizeof(type))
#define EXERCISE(type, f)                                                                      \
  do {                                                                                         \
    volatile type x = (int64_t)next(), y = (type)(int32_t)next() / 1024;                       \
    BITS_OF(type, x + y), BITS_OF(type, x - x), BITS_OF(type, x * y), BITS_OF(type, x / y);    \
    BITS_OF(type, sqrt##f(fabs##f(x))), BITS_OF(type, fma##f(x, y, x)), BITS_OF(float, x * y); \
    BITS_OF(type, rint##f(y)), BITS_OF(type, nearbyint##f(y)), BITS_OF(type, floor##f(y));     \
    printf("%ld %d\n", lrint##f(y), (int)y);                                                   \
  } while (0)

int main(void) {
  static const int modes[] = {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST};
  SHOW(fesetround(5) != 0);
  EACH(mode, modes) {
    SHOW(fesetround(*mode));
    SHOW(fegetround());
    SHOW(FLT_ROUNDS);
    volatile double greatest = DBL_MAX, least = 5e-324;
    BITS_OF(double, greatest * 2), BITS_OF(double, least / 3);
    REPEAT(20) {
      /* On i386 the x87 computes these two with more precision than they have. */
#ifdef __x86_64__
      EXERCISE(float, f);
      EXERCISE(double, );
#endif
      EXERCISE(long double, l);
    }
  }
}
