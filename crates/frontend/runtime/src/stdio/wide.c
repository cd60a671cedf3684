/* Wide characters on streams. In the C locale each is one byte below 128, so they go through the functions for bytes. */
#include <engine.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned wint_t;
#define WEOF ((wint_t)-1)

static wint_t checked(int byte) {
  if (byte > 0x7f)
    errno = EILSEQ;
  return between(byte, 0, 0x7f) ? (wint_t)byte : WEOF;
}

/* As in glibc, a character that the locale lacks is written as a question mark. */
wint_t fputwc(wchar_t character, FILE *stream) {
  return fputc(choose(between(character, 0, 0x7f), (int)character, '?'), stream) == EOF ? WEOF : (wint_t)character;
}
ALIAS(putwc, fputwc);

wint_t putwchar(wchar_t character) { return fputwc(character, stdout); }

int fputws(const wchar_t *text, FILE *stream) {
  for (; *text; text++)
    if (fputwc(*text, stream) == WEOF)
      return -1;
  return 1;
}

wint_t fgetwc(FILE *stream) { return checked(fgetc(stream)); }
ALIAS(getwc, fgetwc);

wint_t getwchar(void) { return fgetwc(stdin); }

wint_t ungetwc(wint_t character, FILE *stream) { return checked(between(character, 0, 0x7f) ? ungetc((int)character, stream) : EOF); }

wchar_t *fgetws(wchar_t *line, int size, FILE *stream) {
  int length = 0;
  wint_t character = 0;
  while (length < size - 1 && character != '\n' && (character = fgetwc(stream)) != WEOF)
    line[length++] = (wchar_t)character;
  if (size <= 0 || (length == 0 && character == WEOF))
    return NULL;
  line[length] = 0;
  return line;
}

/* The conversions mean the same in both kinds of format. */
static char *narrowed(const wchar_t *format) {
  size_t length = 0;
  while (format[length])
    length++;
  char *bytes = malloc(length + 1);
  for (size_t i = 0; i <= length; i++) {
    if (!between(format[i], 0, 0x7f))
      __lodestone_unsupported("a wide format with a character outside ASCII");
    bytes[i] = (char)format[i];
  }
  return bytes;
}

int vfwprintf(FILE *stream, const wchar_t *format, __builtin_va_list arguments) {
  char *bytes = narrowed(format);
  int count = vfprintf(stream, bytes, arguments);
  free(bytes);
  return count;
}

int vswprintf(wchar_t *text, size_t size, const wchar_t *format, __builtin_va_list arguments) {
  char *bytes = narrowed(format);
  char *result = malloc(size);
  int count = vsnprintf(result, size, bytes, arguments);
  for (size_t i = 0; count >= 0 && i < size && i <= (size_t)count; i++)
    text[i] = (unsigned char)result[i];
  free(result);
  free(bytes);
  return (size_t)count < size ? count : -1;
}

#define VARIADIC(last, call)           \
  __builtin_va_list arguments;         \
  __builtin_va_start(arguments, last); \
  return call

int fwprintf(FILE *stream, const wchar_t *format, ...) { VARIADIC(format, vfwprintf(stream, format, arguments)); }
int wprintf(const wchar_t *format, ...) { VARIADIC(format, vfwprintf(stdout, format, arguments)); }
int swprintf(wchar_t *text, size_t size, const wchar_t *format, ...) { VARIADIC(format, vswprintf(text, size, format, arguments)); }
