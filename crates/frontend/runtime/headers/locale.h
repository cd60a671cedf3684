/* The C locale, which is the only one. */
#pragma once

#include <stdint.h>

enum { LC_CTYPE, LC_NUMERIC, LC_TIME, LC_COLLATE, LC_MONETARY, LC_MESSAGES, LC_ALL, __LC_COUNT = 13 };

/* glibc's headers read the tables through a locale_t. */
typedef const struct __locale_struct {
  const void *categories[__LC_COUNT];
  const unsigned short *classes;
  const int32_t *lower, *upper;
  const char *names[__LC_COUNT];
} *locale_t;

extern const struct __locale_struct __lodestone_c_locale;

char *setlocale(int category, const char *name);
