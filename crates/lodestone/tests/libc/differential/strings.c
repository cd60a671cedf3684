#include "check.h"
#include <strings.h>

char *dirname(char *), *__xpg_basename(char *);
int __xpg_strerror_r(int, char *, size_t);

static void compare(const char *a, const char *b, size_t n) {
  SHOW(strlen(a));
  SHOW(strnlen(a, n));
  SIGN(strcmp(a, b));
  SIGN(strcoll(a, b));
  SIGN(strncmp(a, b, n));
  SIGN(strcasecmp(a, b));
  SIGN(strncasecmp(a, b, n));
  SIGN(memcmp(a, b, n));
}

static void search(const char *a, const char *b, size_t n) {
  OFFSET(strchr(a, b[0]), a);
  OFFSET(strrchr(a, b[0]), a);
  OFFSET(strchrnul(a, b[0]), a);
  OFFSET(memchr(a, b[0], n), a);
  OFFSET(memrchr(a, b[0], n), a);
  OFFSET(rawmemchr(a, 0), a);
  OFFSET(strstr(a, b), a);
  OFFSET(strcasestr(a, b), a);
  OFFSET(memmem(a, n, b, strlen(b)), a);
  OFFSET(strpbrk(a, b), a);
  SHOW(strspn(a, b));
  SHOW(strcspn(a, b));
}

static void copy(const char *a, const char *b, size_t n) {
  char to[32];
#define COPY(call) (memset(to, '#', sizeof to), strcpy(to, b), printf("%s %ld ", #call, offset_in(call, to)), dump(to, sizeof to))
  COPY(strcpy(to, a));
  COPY(stpcpy(to, a));
  COPY(strncpy(to, a, n));
  COPY(stpncpy(to, a, n));
  COPY(strcat(to, a));
  COPY(strncat(to, a, n));
  COPY(memcpy(to, a, n));
  COPY(memmove(to + 1, to, n));
  COPY(mempcpy(to, a, n));
  COPY(memccpy(to, a, 'b', n));
  COPY(to + strxfrm(to, a, n));
  COPY((bcopy(a, to, n), to));
  COPY((bzero(to, n), to));
  TEXT(strdup(a));
  TEXT(strndup(a, n));
}

static void split(const char *a, const char *b) {
  char text[16], *rest;
  for (char *token = strtok(strcpy(text, a), b); token; token = strtok(NULL, b))
    TEXT(token);
  for (char *token = strtok_r(strcpy(text, a), b, &rest); token; token = strtok_r(NULL, b, &rest))
    TEXT(token);
  for (rest = strcpy(text, a); rest;)
    TEXT(strsep(&rest, b));
}

int main(void) {
  REPEAT(80) {
    char a[12] = "", b[12] = "";
    printf("'%s' ", random_text(a, sizeof a, "abAB,\xe9"));
    printf("'%s'\n", round % 4 ? random_text(b, 4, "abAB,\xe9") : strcpy(b, a));
    size_t n = below(sizeof a);
    compare(a, b, n);
    search(a, b, n);
    copy(a, b, n);
    split(a, b);
  }
  REPEAT(1000) {
    char a[8], b[8];
    random_text(a, 6, "0019a");
    random_text(b, 6, "0019a");
    printf("%s %s %d\n", a, b, sign_of(strverscmp(a, b)));
  }
  REPEAT(150) {
    char path[8], copy[8];
    TEXT(random_text(path, sizeof path, "//a."));
    TEXT(basename(path));
    TEXT(__xpg_basename(strcpy(copy, path)));
    TEXT(dirname(strcpy(copy, path)));
  }
  for (int number = -1; number < 140; number++) {
    char text[24];
    TEXT(strerror(number));
    TEXT(strerror_r(number, text, sizeof text));
    SHOW(__xpg_strerror_r(number, text, sizeof text));
    TEXT(text);
    TEXT(strsignal(number));
  }
}
