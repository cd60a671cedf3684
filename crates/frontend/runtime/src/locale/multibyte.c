/* Multibyte characters in glibc's C locale: ASCII, with no shift states. Any other byte is an encoding error. */
#include <engine.h>
#include <errno.h>
#include <stdio.h>

#define INVALID ((size_t)-1)
#define INCOMPLETE ((size_t)-2)
#define WEOF 0xffffffffU

size_t __ctype_get_mb_cur_max(void) { return 1; }

int mbsinit(const void *state) { return 1; }

unsigned btowc(int c) { return choose((unsigned)c < 0x80, (unsigned)c, WEOF); }

int wctob(unsigned c) { return choose(c < 0x80, (int)c, EOF); }

size_t mbrtowc(wchar_t *wide, const char *bytes, size_t size, void *state) {
  if (!bytes)
    return 0;
  if (size == 0)
    return INCOMPLETE;
  if (*bytes & 0x80)
    return (size_t)__fail(EILSEQ);
  if (wide)
    *wide = (unsigned char)*bytes;
  /* Callers step by the result, which is better concrete. */
  if (*bytes == 0)
    return 0;
  return 1;
}
ALIAS(mbrtoc32, mbrtowc);

size_t mbrlen(const char *bytes, size_t size, void *state) { return mbrtowc(NULL, bytes, size, state); }
ALIAS(__mbrlen, mbrlen);

int mbtowc(wchar_t *wide, const char *bytes, size_t size) {
  size_t length = mbrtowc(wide, bytes, size, NULL);
  return length == INCOMPLETE ? -1 : (int)length;
}

int mblen(const char *bytes, size_t size) { return mbtowc(NULL, bytes, size); }

size_t wcrtomb(char *bytes, wchar_t wide, void *state) {
  if (!bytes)
    return 1;
  if ((unsigned)wide >= 0x80)
    return (size_t)__fail(EILSEQ);
  *bytes = (char)wide;
  return 1;
}
ALIAS(c32rtomb, wcrtomb);

int wctomb(char *bytes, wchar_t wide) { return bytes ? (int)wcrtomb(bytes, wide, NULL) : 0; }

size_t mbsrtowcs(wchar_t *wide, const char **source, size_t size, void *state) {
  const char *bytes = *source;
  size_t i = 0;
  size_t step = 1;
  while ((!wide || i < size) && (step = mbrtowc(wide ? wide + i : NULL, bytes + i, 1, state)) == 1)
    i++;
  if (wide)
    *source = step == 0 ? NULL : bytes + i;
  return step == INVALID ? INVALID : i;
}

size_t mbstowcs(wchar_t *wide, const char *bytes, size_t size) { return mbsrtowcs(wide, &bytes, size, NULL); }

size_t wcsrtombs(char *bytes, const wchar_t **source, size_t size, void *state) {
  const wchar_t *wide = *source;
  char discarded;
  size_t i = 0;
  size_t step = 1;
  while ((!bytes || i < size) && (step = wcrtomb(bytes ? bytes + i : &discarded, wide[i], state)) == 1 && wide[i])
    i++;
  if (bytes)
    *source = step == 1 && i < size ? NULL : wide + i;
  return step == INVALID ? INVALID : i;
}

size_t wcstombs(char *bytes, const wchar_t *wide, size_t size) { return wcsrtombs(bytes, &wide, size, NULL); }
