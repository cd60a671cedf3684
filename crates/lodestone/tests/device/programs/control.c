/* Every shape of control flow, and blocks that do nothing. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair {
  long long wide;
  short narrow;
};

static jmp_buf escape;
static _Thread_local int calls;
static _Atomic int total;

static int empty_blocks(int x) {
  int y = x;
  if (x & 1) {
  }
  if (x & 2)
    y = y;
  else
    ;
  switch (x % 8) {
  case 0:
  case 1:
    y++;
  case 2:
    break;
  case 3:
    break;
  case 4:
    goto out;
  case 5:
    y = x;
  case 6:;
  }
  switch (x) {
  default:
    break;
  }
  switch (x * 1000) {
  case 98000:
    return 1;
  case 101000 ... 115000:
    y--;
  }
  do {
  } while (0);
out:
  for (int i = 0; i < x % 3; i++)
    ;
again:
  if (--y % 4)
    goto again;
  return x > 100 && y < 110 || !x ? y : -y;
}

static int interpret(const char *code) {
  static void *const actions[] = {&&add, &&twice, &&skip};
  int value = 1;
next:
  if (!*code)
    return value;
  goto *actions[*code++ % 3];
add:
  value += 3;
twice:
  value = value * 2 % 1000;
skip:
  goto next;
}

static int sum(int count, ...) {
  va_list list;
  va_start(list, count);
  int result = 0;
  while (count--)
    result += va_arg(list, int);
  va_end(list);
  return result;
}

static struct pair scale(struct pair pair, double factor) {
  pair.wide = pair.wide * factor > 1e10 ? pair.wide / 7 : pair.wide << (pair.narrow & 15);
  return pair;
}

static int descend(int depth) {
  char scratch[depth + 1];
  memset(scratch, depth, sizeof scratch);
  if (depth == 5)
    longjmp(escape, depth);
  return depth % 4 ? scratch[0] + descend(depth - 1) : calls++;
}

static int compare(const void *left, const void *right) { return *(const char *)left < *(const char *)right ? -1 : 1; }

static int own_strlen_is_not_the_librarys;

static void goodbye(void) { printf("%d %d\n", total, own_strlen_is_not_the_librarys); }

size_t strnlen(const char *text, size_t limit) { return own_strlen_is_not_the_librarys++; }

__attribute__((constructor)) static void hello(void) { atexit(goodbye); }

int main(int argc, char **argv) {
  int (*const readers[])(int) = {empty_blocks, descend, abs};
  int jumps = 0;
  if (setjmp(escape))
    printf("jump %d\n", jumps);
  for (char c; (c = getchar()) != EOF;) {
    jumps++;
    total += readers[c % 3](c % 3 == 1 ? c % 8 : c);
    struct pair pair = scale((struct pair){(long long)c << (c % 32), (short)c}, 1.5 * c);
    printf("%lld %.2f %d\n", pair.wide, c / 3.0, sum(3, c, empty_blocks(c), 1));
  }
  for (int i = 1; i < argc; i++) {
    char *copy = strndup(argv[i], 2);
    qsort(copy, strlen(copy), 1, compare);
    printf("%s %d\n", copy, interpret(argv[i]));
    free(copy);
  }
  if (total % 2)
    exit(total % 100);
  return argc;
}
