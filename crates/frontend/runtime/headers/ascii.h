/* Character tests of the C locale that never fork. Macros, since a call costs more than the test. */
#pragma once

#include <engine.h>

#define is_digit(c) between(c, '0', '9')
#define is_upper(c) between(c, 'A', 'Z')
#define is_lower(c) between(c, 'a', 'z')
#define is_alpha(c) is_lower((c) | 0x20)
#define is_space(c) (((c) == ' ') | between(c, '\t', '\r'))
#define to_lower(c) ((c) + (is_upper(c) << 5))
#define to_upper(c) ((c) - (is_lower(c) << 5))

/* The value of a digit in any base up to 36, or 36 if it is none. */
static inline unsigned digit_value(int c) {
  return (unsigned)choose(is_digit(c), c - '0', choose(is_alpha(c), (c | 0x20) - 'a' + 10, 36));
}
