#include "check.h"
#include <inttypes.h>
#include <strings.h>

#define PARSE(function, size, ...)                                \
  do {                                                            \
    char *end = (char *)text;                                     \
    errno = 0;                                                    \
    __auto_type value = function(text, &end, ##__VA_ARGS__);      \
    printf("%s %td %d ", #function, end - text, errno);           \
    dump(&value, size ? size : sizeof value);                     \
  } while (0)

static void integer(const char *text, int base) {
  printf("'%s' in base %d\n", text, base);
  PARSE(strtol, 0, base);
  PARSE(strtoul, 0, base);
  PARSE(strtoll, 0, base);
  PARSE(strtoull, 0, base);
  printf("%d %ld %lld\n", atoi(text), atol(text), atoll(text));
}

static void floating(const char *text) {
  printf("'%s' %a\n", text, atof(text));
  PARSE(strtof, 0);
  PARSE(strtod, 0);
  PARSE(strtold, 10);
}

static const char *const integers[] = {
    "", "-", "0x", "0xg", " \t+0X1f", "08", "2147483647", "2147483648", "-2147483648", "-2147483649", "4294967295",
    "4294967296", "9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
    "18446744073709551615", "18446744073709551616", "-18446744073709551615", "0xffffffffffffffff", "0x10000000000000000",
    "000000000000000000000000000001", "\xb1"};

static const char *const floats[] = {
    "", ".", "-.e1", "1e", "1e+", "0x", "0x.p1", "0x1p", "-0", "0e999999999999", "1e99999999999", "1e-99999999999", "INFINITY",
    "-infinit", "nan", "-NaN(12)", "nan(x", "nan(0x7z)", "9007199254740993", "9007199254740993.0000000000000000000001",
    "1.7976931348623158e308", "1.7976931348623159e308", "2.2250738585072011e-308", "2.2250738585072012e-308",
    "2.2250738585072014e-308", "4.9e-324", "2.4703282292062327e-324", "2.4703282292062328e-324", "0x1p-1074", "0x1p-1075",
    "0x1.8p-1075", "0x1.fffffffffffff8p1023", "0x1.00000000000008p0", "0x1.00000000000018p0", "3.4028235e38",
    "3.4028236e38", "7e-46", "7.1e-46", "1e22", "1e23", "1.18973149535723176502e4932", "1.2e4932", "3.6e-4951", "1e-4951",
    "18446744073709551615.5", "16777217", "0.000001"};

int main(void) {
  char text[64];
  EACH(one, integers) {
    integer(*one, 0);
    integer(*one, 16);
  }
  REPEAT(200) {
    int bases[] = {0, 0, 10, 10, 16, 8, 2, 36, 1, 37, -1};
    strcpy(text, PICK("", "", " ", "-", "+", "0", "0x", "-0x"));
    random_text(text + strlen(text), 24, round % 2 ? "0123456789" : "01179afZ ");
    integer(text, bases[below(COUNT(bases))]);
  }
  EACH(one, floats) floating(*one);
  REPEAT(150) floating(random_text(text, 9, "001259..eE-+xp"));
  REPEAT(150) {
    char whole[20], fraction[20];
    random_text(whole, 1 + below(20), "0123456789");
    random_text(fraction, 1 + below(20), "0123456789");
    sprintf(text, "%s.%se%d", whole, fraction, round % 3 ? (int)below(60) - 30 : (int)below(680) - 340);
    floating(text);
  }
  REPEAT(30) {
    long long wide = (long long)next();
    wide >>= below(64);
    int value = (int)wide / 2, divisor = (int)below(50) - 60;
    printf("%d %ld %lld %d %d %d\n", abs(value), labs(value), llabs(wide), ffs(value), ffsl(value), ffsll(wide));
    printf("%d %d %ld %lld\n", div(value, divisor).quot, div(value, divisor).rem, ldiv(value, divisor).rem, lldiv(wide, divisor).quot);
  }
}
