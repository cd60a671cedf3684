/* Character classes, as tables from -128 to 255 that glibc's macros index: a look-up does not fork. */
#include <ascii.h>
#include <ctype.h>
#include <locale.h>
#include <string.h>

enum {
  BLANK = 0x1,
  CNTRL = 0x2,
  PUNCT = 0x4,
  ALNUM = 0x8,
  UPPER = 0x100,
  LOWER = 0x200,
  ALPHA = 0x400,
  DIGIT = 0x800,
  XDIGIT = 0x1000,
  SPACE = 0x2000,
  PRINT = 0x4000,
  GRAPH = 0x8000,
};

#define CLASSES_OF(c)                                                                                              \
  (((c) == ' ' || (c) == '\t' ? BLANK : 0) | (between(c, 0, 31) || (c) == 127 ? CNTRL : 0) |                       \
   (is_alpha(c) || is_digit(c) ? ALNUM : (between(c, '!', '~') ? PUNCT : 0)) | (is_upper(c) ? UPPER | ALPHA : 0) | \
   (is_lower(c) ? LOWER | ALPHA : 0) | (is_digit(c) ? DIGIT | XDIGIT : 0) |                                        \
   (between((c) | 0x20, 'a', 'f') ? XDIGIT : 0) | (is_space(c) ? SPACE : 0) | (between(c, ' ', '~') ? PRINT : 0) | \
   (between(c, '!', '~') ? GRAPH : 0))

/* A negative char maps to its unsigned value, but EOF to itself. */
#define LOWER_OF(c) (to_lower(c) + (between(c, -128, -2) << 8))
#define UPPER_OF(c) (to_upper(c) + (between(c, -128, -2) << 8))

#define TIMES_4(f, c) f(c), f((c) + 1), f((c) + 2), f((c) + 3)
#define TIMES_16(f, c) TIMES_4(f, c), TIMES_4(f, (c) + 4), TIMES_4(f, (c) + 8), TIMES_4(f, (c) + 12)
#define TIMES_64(f, c) TIMES_16(f, c), TIMES_16(f, (c) + 16), TIMES_16(f, (c) + 32), TIMES_16(f, (c) + 48)
#define TIMES_128(f, c) TIMES_64(f, c), TIMES_64(f, (c) + 64)

static const unsigned short classes[384] = {[128] = TIMES_128(CLASSES_OF, 0)};
static const int32_t lower[] = {TIMES_128(LOWER_OF, -128), TIMES_128(LOWER_OF, 0), TIMES_128(LOWER_OF, 128)};
static const int32_t upper[] = {TIMES_128(UPPER_OF, -128), TIMES_128(UPPER_OF, 0), TIMES_128(UPPER_OF, 128)};

const struct __locale_struct __lodestone_c_locale = {
    .classes = classes + 128, .lower = lower + 128, .upper = upper + 128, .names = {[0 ... __LC_COUNT - 1] = "C"}};

const unsigned short *const *__ctype_b_loc(void) { return &__lodestone_c_locale.classes; }

const int32_t *const *__ctype_tolower_loc(void) { return &__lodestone_c_locale.lower; }

const int32_t *const *__ctype_toupper_loc(void) { return &__lodestone_c_locale.upper; }

int tolower(int c) { return LOWER_OF(c); }
ALIAS(tolower_l, tolower);

int toupper(int c) { return UPPER_OF(c); }
ALIAS(toupper_l, toupper);

int isascii(int c) { return (unsigned)c < 0x80; }

int toascii(int c) { return c & 0x7f; }

/* Wide characters beyond ASCII are in no class and have no case. */

int iswctype(unsigned c, unsigned long class) { return ((classes[128 + (c & 0x7f)] & class) != 0) & (c < 0x80); }
ALIAS(__iswctype_l, iswctype);

unsigned towlower(unsigned c) { return to_lower(c); }
ALIAS(__towlower_l, towlower);

unsigned towupper(unsigned c) { return to_upper(c); }
ALIAS(__towupper_l, towupper);

#define FOR_EACH_CLASS(f)                                                                         \
  f(alnum, ALNUM) f(alpha, ALPHA) f(blank, BLANK) f(cntrl, CNTRL) f(digit, DIGIT) f(graph, GRAPH) \
  f(lower, LOWER) f(print, PRINT) f(punct, PUNCT) f(space, SPACE) f(upper, UPPER) f(xdigit, XDIGIT)

#define DEFINE_TESTS(name, class)                            \
  int is##name(int c) { return classes[128 + c] & (class); } \
  ALIAS(is##name##_l, is##name);                             \
  int isw##name(unsigned c) { return iswctype(c, class); }

FOR_EACH_CLASS(DEFINE_TESTS)

#define RETURN_IF_NAMED(name, class) \
  if (strcmp(wanted, #name) == 0)    \
    return class;

unsigned long wctype(const char *wanted) {
  FOR_EACH_CLASS(RETURN_IF_NAMED)
  return 0;
}
ALIAS(__wctype_l, wctype);

int wcwidth(wchar_t c) { return choose(between(c, ' ', '~'), 1, choose(c == 0, 0, -1)); }
