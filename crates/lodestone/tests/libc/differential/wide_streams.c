#include "check.h"
#include <stdarg.h>
#include <wchar.h>

static int through_list(FILE *stream, wchar_t *text, const wchar_t *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int count = stream ? vfwprintf(stream, format, arguments) : vswprintf(text, 8, format, arguments);
  va_end(arguments);
  return count;
}

int main(void) {
  wchar_t text[32];
  FILE *file = tmpfile();
  wprintf(L"%d ", fwprintf(file, L"%5d|%ls|%s|%lc\n", 42, L"wide", "narrow", L'c'));
  wprintf(L"%d ", through_list(file, NULL, L"%#x\n", 255));
  wprintf(L"%d %d\n", fputws(L"last", file) >= 0, (int)fputwc(L'!', file));
  rewind(file);
  wint_t first = fgetwc(file);
  wprintf(L"%d %d\n", (int)first, (int)ungetwc(L'#', file));
  while (fgetws(text, 9, file))
    wprintf(L"[%ls]", text);
  putwchar(L'\n');
  wprintf(L"%d %d\n", getwc(file) == WEOF, getwchar() == WEOF);
  for (size_t size = 1; size < 6; size++)
    wprintf(L"%d ", swprintf(text, size, L"%d", 123));
  wprintf(L"%ls ", text);
  wprintf(L"%d %ls\n", through_list(NULL, text, L"%.2f", 1.5), text);
}
