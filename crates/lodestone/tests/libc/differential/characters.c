#include "check.h"
#include <ctype.h>
#include <langinfo.h>
#include <libintl.h>
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#define CLASSES(f) f(alnum) f(alpha) f(blank) f(cntrl) f(digit) f(graph) f(lower) f(print) f(punct) f(space) f(upper) f(xdigit)

static void classify(int c, locale_t locale) {
#define SHOW_CLASS(name) \
  printf("%d %d %d %d %d ", is##name(c), (is##name)(c), is##name##_l(c, locale), !!isw##name(c), !!iswctype(c, wctype(#name)));
  CLASSES(SHOW_CLASS)
  printf("%d %d %d %d ", (tolower)(c), (toupper)(c), _tolower(c), _toupper(c));
  printf("%d %d %d %d %d %d %d\n", (isascii)(c), (toascii)(c), towlower(c), towupper(c), wcwidth(c), btowc(c), wctob(c));
}

static void convert(const char *text, size_t size) {
  wchar_t wide[8] = {0};
  char bytes[8] = "";
  mbstate_t state = {0};
  SHOW((int)mbrtowc(wide, text, size, &state));
  SHOW((int)mbrlen(text, size, &state));
  SHOW(mbsinit(&state) != 0);
  SHOW(mbtowc(wide, text, 1));
  SHOW(mblen(text, 1));
  SHOW((int)mbstowcs(NULL, text, 0));
  const char *rest = text;
  SHOW((int)mbsrtowcs(wide, &rest, size, &state));
  OFFSET(rest, text);
  dump(wide, sizeof wide);

  for (size_t i = 0; i <= strlen(text); i++)
    wide[i] = (unsigned char)text[i];
  const wchar_t *wide_rest = wide;
  SHOW((int)wcrtomb(bytes, *wide, &state));
  SHOW(wctomb(bytes, *wide));
  SHOW((int)wcstombs(NULL, wide, 0));
  SHOW((int)wcsrtombs(bytes, &wide_rest, size, &state));
  OFFSET(wide_rest, wide);
  dump(bytes, sizeof bytes);
}

int main(void) {
  TEXT(setlocale(LC_ALL, ""));
  TEXT(setlocale(LC_NUMERIC, "POSIX"));
  TEXT(setlocale(99, NULL));
  locale_t locale = duplocale(newlocale(LC_ALL_MASK, "C", NULL));
  SHOW(uselocale(locale) == LC_GLOBAL_LOCALE);
  SHOW(uselocale(LC_GLOBAL_LOCALE) == locale);
  for (int c = -128; c < 256; c++)
    classify(c, locale);
  freelocale(locale);
  SHOW(MB_CUR_MAX);
  REPEAT(60) {
    char text[6];
    TEXT(random_text(text, sizeof text, "abcdefg\xe9"));
    convert(text, below(7));
  }

  struct lconv *conventions = localeconv();
  printf("%s|%s|%s|%d|%d\n", conventions->decimal_point, conventions->thousands_sep, conventions->negative_sign,
         conventions->frac_digits, conventions->int_n_sign_posn);
  for (int item = ABDAY_1; item <= ERA; item++)
    TEXT(nl_langinfo(item));
  int items[] = {CODESET, RADIXCHAR, THOUSEP, YESEXPR, NOEXPR, CRNCYSTR, _DATE_FMT};
  EACH(item, items) TEXT(nl_langinfo(*item));
  SHOW(rpmatch("Yes") * 100 + rpmatch("n") * 10 + rpmatch("?"));

  TEXT(textdomain(NULL));
  TEXT(textdomain("domain"));
  TEXT(bindtextdomain("domain", "/nowhere"));
  TEXT(bind_textdomain_codeset("domain", "UTF-8"));
  TEXT((gettext)("text"));
  TEXT((dgettext)("domain", "text"));
  TEXT((ngettext)("one", "many", 1));
  TEXT((dngettext)("domain", "one", "many", 0));
}
