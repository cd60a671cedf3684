/* Text to integer, and integer arithmetic. A number forks once for each digit, and tests for overflow only when it
 * has enough digits to overflow. */
#include <ascii.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

enum dialect { C99, C23 };

struct integer {
  uint64_t magnitude;
  /* The greatest number of as many digits: concrete. */
  uint64_t bound;
  bool negative, overflowed;
};

static bool has_prefix(const char *text, char letter, unsigned base) {
  return text[0] == '0' && (text[1] | 0x20) == letter && digit_value(text[2]) < base;
}

static struct integer parse(const char *text, char **end, unsigned base, enum dialect dialect) {
  struct integer number = {0};
  if ((base == 1) | (base > 36)) {
    errno = EINVAL;
    return number;
  }
  base = each(base);
  const char *at = text;
  while (is_space(*at))
    at++;
  number.negative = *at == '-';
  if (number.negative | (*at == '+'))
    at++;
  if ((base == 0 || base == 16) && has_prefix(at, 'x', 16)) {
    base = 16;
    at += 2;
  } else if (dialect == C23 && (base == 0 || base == 2) && has_prefix(at, 'b', 2)) {
    base = 2;
    at += 2;
  } else if (base == 0) {
    base = each(choose(*at == '0', 8U, 10U));
  }

  size_t i = 0;
  for (;; i++) {
    unsigned char digit = (unsigned char)(base <= 10 ? (unsigned)at[i] - '0' : digit_value(at[i]));
    if (digit >= base)
      break;
    if (number.bound < UINT32_MAX / base) {
      /* Narrow arithmetic makes a smaller circuit. */
      number.magnitude = (uint32_t)number.magnitude * base + digit;
      number.bound = number.bound * base + base - 1;
      continue;
    }
    if (number.bound < UINT64_MAX / base) {
      number.bound = number.bound * base + base - 1;
    } else {
      number.bound = UINT64_MAX;
      number.overflowed |= (number.magnitude > UINT64_MAX / base) |
                           ((number.magnitude == UINT64_MAX / base) & (digit > UINT64_MAX % base));
    }
    number.magnitude = number.magnitude * base + digit;
  }
  if (end)
    *end = (char *)(i ? at + i : text);
  return number;
}

static uint64_t with_sign(struct integer number) {
  return choose(number.negative, -number.magnitude, number.magnitude);
}

static int64_t to_signed(struct integer number, uint64_t max) {
  uint64_t limit = max + number.negative;
  if (number.bound > max && (number.overflowed | (number.magnitude > limit))) {
    errno = ERANGE;
    number.magnitude = limit;
  }
  return (int64_t)with_sign(number);
}

static uint64_t to_unsigned(struct integer number, uint64_t max) {
  if (number.bound >= max && (number.overflowed | (number.magnitude > max))) {
    errno = ERANGE;
    return max;
  }
  return with_sign(number);
}

/* Defines a function, its C23 version (which knows 0b), and their versions that take a locale. */
#define DEFINE(name, type, narrow, max)                              \
  type name(const char *text, char **end, int base) {                \
    return (type)narrow(parse(text, end, (unsigned)base, C99), max); \
  }                                                                  \
  type __isoc23_##name(const char *text, char **end, int base) {     \
    return (type)narrow(parse(text, end, (unsigned)base, C23), max); \
  }                                                                  \
  ALIAS(name##_l, name);                                             \
  ALIAS(__isoc23_##name##_l, __isoc23_##name)

DEFINE(strtol, long, to_signed, LONG_MAX);
DEFINE(strtoul, unsigned long, to_unsigned, ULONG_MAX);
DEFINE(strtoll, long long, to_signed, LLONG_MAX);
DEFINE(strtoull, unsigned long long, to_unsigned, ULLONG_MAX);
ALIAS(strtoimax, strtoll);
ALIAS(strtoumax, strtoull);
ALIAS(__isoc23_strtoimax, __isoc23_strtoll);
ALIAS(__isoc23_strtoumax, __isoc23_strtoull);

int atoi(const char *text) { return (int)strtol(text, NULL, 10); }

long atol(const char *text) { return strtol(text, NULL, 10); }

long long atoll(const char *text) { return strtoll(text, NULL, 10); }

int abs(int value) { return (int)choose(value < 0, -(unsigned)value, (unsigned)value); }

long labs(long value) { return (long)choose(value < 0, -(unsigned long)value, (unsigned long)value); }

long long llabs(long long value) { return (long long)choose(value < 0, -(uint64_t)value, (uint64_t)value); }
ALIAS(imaxabs, llabs);

div_t div(int dividend, int divisor) { return (div_t){dividend / divisor, dividend % divisor}; }

ldiv_t ldiv(long dividend, long divisor) { return (ldiv_t){dividend / divisor, dividend % divisor}; }

lldiv_t lldiv(long long dividend, long long divisor) { return (lldiv_t){dividend / divisor, dividend % divisor}; }
ALIAS(imaxdiv, lldiv);

int ffsll(long long value) { return choose(value == 0, 0, __builtin_ctzll((uint64_t)value | (uint64_t)1 << 63) + 1); }

int ffsl(long value) { return ffsll(value); }

int ffs(int value) { return ffsll(value); }
