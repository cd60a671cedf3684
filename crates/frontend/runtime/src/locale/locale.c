/* Choosing and describing the locale, and message catalogues. There is only the C locale, with no translations. */
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <outside.h>
#include <stdlib.h>
#include <string.h>

#define GLOBAL_LOCALE ((locale_t)-1)

static bool is_c_locale(const char *name) {
  static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
  bool is_chosen = *name;
  for (size_t i = 0; !*name && i < COUNT(variables); i++) {
    bool is_known;
    const char *value = __lodestone_variable(variables[i], &is_known);
    is_chosen |= is_known;
    if (value)
      name = value;
  }
  if (!is_chosen)
    __lodestone_assumption(OF_ENVIRONMENT, "the locale that LC_ALL or LANG names, taken to be C", NULL);
  if (!*name || strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0)
    return true;
  __lodestone_approximate("a locale other than C, taken not to be installed");
  errno = ENOENT;
  return false;
}

char *setlocale(int category, const char *name) {
  if ((unsigned)category >= __LC_COUNT) {
    errno = EINVAL;
    return NULL;
  }
  return !name || is_c_locale(name) ? "C" : NULL;
}

locale_t newlocale(int categories, const char *name, locale_t base) {
  if (!name) {
    errno = EINVAL;
    return NULL;
  }
  return is_c_locale(name) ? &__lodestone_c_locale : NULL;
}
ALIAS(__newlocale, newlocale);

locale_t duplocale(locale_t locale) { return &__lodestone_c_locale; }
ALIAS(__duplocale, duplocale);

void freelocale(locale_t locale) {}
ALIAS(__freelocale, freelocale);

locale_t uselocale(locale_t locale) {
  static bool has_own;
  locale_t previous = has_own ? &__lodestone_c_locale : GLOBAL_LOCALE;
  if (locale)
    has_own = locale != GLOBAL_LOCALE;
  return previous;
}
ALIAS(__uselocale, uselocale);

const void *localeconv(void) {
  static const struct {
    const char *decimal_point, *other_texts[9];
    char numbers[14];
  } conventions = {".", {[0 ... 8] = ""}, {[0 ... 13] = CHAR_MAX}};
  return &conventions;
}

char *nl_langinfo(int item) {
  enum { CODESET = 14, RADIX = LC_NUMERIC << 16, TIME = LC_TIME << 16, CURRENCY = LC_MONETARY << 16 | 15 };
  enum { DATE_FORMAT = TIME + 108, YES_PATTERN = LC_MESSAGES << 16, NO_PATTERN };
  static const char *const times[] = {
      "Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat",
      "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
      "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
      "January", "February", "March", "April", "May", "June",
      "July", "August", "September", "October", "November", "December",
      "AM", "PM", "%a %b %e %H:%M:%S %Y", "%m/%d/%y", "%H:%M:%S", "%I:%M:%S %p",
  };
  if (between(item, TIME, TIME + COUNT(times) - 1))
    return (char *)times[each(item - TIME)];
  switch (item) {
  case CODESET:
    return "ANSI_X3.4-1968";
  case RADIX:
    return ".";
  case CURRENCY:
    return "-";
  case DATE_FORMAT:
    return "%a %b %e %H:%M:%S %Z %Y";
  case YES_PATTERN:
    return "^[yY]";
  case NO_PATTERN:
    return "^[nN]";
  default:
    return "";
  }
}
ALIAS(nl_langinfo_l, nl_langinfo);
ALIAS(__nl_langinfo_l, nl_langinfo);

int rpmatch(const char *answer) { return choose((*answer | 0x20) == 'y', 1, choose((*answer | 0x20) == 'n', 0, -1)); }

char *gettext(const char *message) { return (char *)message; }

char *dgettext(const char *domain, const char *message) { return (char *)message; }
ALIAS(dcgettext, dgettext);

char *ngettext(const char *one, const char *many, unsigned long count) {
  if (count == 1)
    return (char *)one;
  return (char *)many;
}

char *dngettext(const char *domain, const char *one, const char *many, unsigned long count) {
  return ngettext(one, many, count);
}
ALIAS(dcngettext, dngettext);

char *textdomain(const char *domain) {
  static char *current = "messages";
  if (domain) {
    current = strdup(*domain ? domain : "messages");
    klee_mark_global(current);
  }
  return current;
}

char *bindtextdomain(const char *domain, const char *folder) { return folder ? (char *)folder : "/usr/share/locale"; }

char *bind_textdomain_codeset(const char *domain, const char *codeset) { return (char *)codeset; }
