/* The seam between glibc's ABI and musl, which supplies the long tail. `__musl_NAME` is musl's own NAME. */
#include <engine.h>
#include <stdlib.h>
#include <string.h>

/* The flags of regcomp and the error numbers are the same in both. */
enum { REG_NOSUB = 8, REG_STARTEND = 4 };

struct musl_regex {
  size_t groups;
  void *rest[7];
};

struct musl_match {
  long start, end;
};

int __musl_regcomp(struct musl_regex *regex, const char *pattern, int flags);
int __musl_regexec(const struct musl_regex *regex, const char *text, size_t count, struct musl_match *matches, int flags);
void __musl_regfree(struct musl_regex *regex);

typedef struct {
  struct musl_regex *compiled;
  unsigned long flags, unused[4];
  size_t re_nsub;
} regex_t;

typedef struct {
  int start, end;
} regmatch_t;

int regcomp(regex_t *regex, const char *pattern, int flags) {
  struct musl_regex *compiled = malloc(sizeof *compiled);
  int error = __musl_regcomp(compiled, pattern, flags);
  *regex = (regex_t){.flags = (unsigned long)flags};
  if (error) {
    free(compiled);
    return error;
  }
  regex->compiled = compiled;
  regex->re_nsub = compiled->groups;
  return 0;
}

int regexec(const regex_t *regex, const char *text, size_t count, regmatch_t *matches, int flags) {
  int offset = 0;
  char *part = NULL;
  if (flags & REG_STARTEND) {
    offset = matches->start;
    size_t length = (size_t)(matches->end - offset);
    text = part = strndup(text + offset, length);
    if (strlen(part) < length)
      __lodestone_approximate("a regular expression matched only up to a null byte");
    flags = (flags & ~REG_STARTEND) | (offset > 0);
  }
  if (regex->flags & REG_NOSUB)
    count = 0;
  struct musl_match *found = calloc(count + 1, sizeof *found);
  int result = __musl_regexec(regex->compiled, text, count, found, flags);
  for (size_t i = 0; result == 0 && i < count; i++) {
    int shift = choose(found[i].start < 0, 0, offset);
    matches[i] = (regmatch_t){(int)found[i].start + shift, (int)found[i].end + shift};
  }
  free(found);
  free(part);
  return result;
}

void regfree(regex_t *regex) {
  if (regex->compiled)
    __musl_regfree(regex->compiled);
  free(regex->compiled);
  regex->compiled = NULL;
}

/* In glibc's C locale, patterns match any byte. scripts/install-musl has musl's matchers decode with this. */
int __lodestone_byte_to_wide(wchar_t *wide, const char *bytes, size_t size) {
  if (size == 0)
    return -1;
  *wide = (unsigned char)*bytes;
  if (*bytes == 0)
    return 0;
  return 1;
}

/* musl asks for this when TZ names a zone instead of giving its rules. */
const unsigned char *__map_file(const char *path, size_t *size) {
  if (strcmp(path, "/etc/localtime") != 0)
    __lodestone_approximate("a named time zone, taken to be UTC");
  return NULL;
}
