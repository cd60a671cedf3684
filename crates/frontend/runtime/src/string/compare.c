/* Comparing strings. A position costs one fork: whether the strings differ or end there is left in the result. */
#include <ascii.h>
#include <string.h>

int memcmp(const void *left, const void *right, size_t size) {
  const unsigned char *a = left;
  const unsigned char *b = right;
  /* Both blocks must be whole even if they differ early, as the standard and AddressSanitizer have it. */
  check_readable(a, size);
  check_readable(b, size);
  for (size_t i = 0; i < size; i++)
    if (a[i] != b[i])
      return a[i] - b[i];
  return 0;
}
ALIAS(bcmp, memcmp);
ALIAS(__memcmpeq, memcmp);

int strcmp(const char *left, const char *right) {
  for (size_t i = 0;; i++) {
    unsigned char a = (unsigned char)left[i];
    unsigned char b = (unsigned char)right[i];
    if ((a != b) | (b == 0))
      return a - b;
  }
}
ALIAS(strcoll, strcmp);
ALIAS(__strcoll_l, strcmp);

int strncmp(const char *left, const char *right, size_t limit) {
  for (size_t i = 0; i < limit; i++) {
    unsigned char a = (unsigned char)left[i];
    unsigned char b = (unsigned char)right[i];
    if ((a != b) | (b == 0))
      return a - b;
  }
  return 0;
}

int strncasecmp(const char *left, const char *right, size_t limit) {
  for (size_t i = 0; i < limit; i++) {
    int a = (unsigned char)left[i];
    int b = (unsigned char)right[i];
    a = to_lower(a);
    b = to_lower(b);
    if ((a != b) | (b == 0))
      return a - b;
  }
  return 0;
}

int strcasecmp(const char *left, const char *right) { return strncasecmp(left, right, SIZE_MAX); }

/* Orders runs of digits as numbers, and a run with leading zeros as a fraction: 000 < 00 < 01 < 0 < 1 < 9 < 10. */
int strverscmp(const char *left, const char *right) {
  const unsigned char *a = (const unsigned char *)left;
  const unsigned char *b = (const unsigned char *)right;
  size_t at = 0;
  for (; a[at] == b[at]; at++)
    if (a[at] == 0)
      return 0;
  int difference = a[at] - b[at];
  size_t run = at;
  while (run > 0 && is_digit(a[run - 1]))
    run--;

  if (between(a[run], '1', '9') & between(b[run], '1', '9')) {
    while (is_digit(a[at]) & is_digit(b[at]))
      at++;
    return choose(is_digit(a[at]), 1, choose(is_digit(b[at]), -1, difference));
  }
  size_t zeros = run;
  while (zeros < at && a[zeros] == '0')
    zeros++;
  if (run < at && zeros == at && is_digit(a[at]) != is_digit(b[at]))
    return choose(is_digit(a[at]), -1, 1);
  return difference;
}
