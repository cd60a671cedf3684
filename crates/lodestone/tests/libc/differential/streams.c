#include "check.h"
#include <fcntl.h>
#include <stdio_ext.h>

char *gets(char *);
int __underflow(FILE *);

static void random_read(FILE *stream) {
  char text[16] = "", *line = NULL;
  size_t capacity = 0;
  switch (below(6)) {
  case 0:
    SHOW(fgetc(stream));
    break;
  case 1: {
    int c = getc_unlocked(stream);
    SHOW(ungetc(c, stream));
    break;
  }
  case 2:
    SHOW(fread(text, 2, below(6), stream));
    break;
  case 3:
    TEXT(fgets(text, 1 + (int)below(8), stream));
    break;
  case 4:
    SHOW(getline(&line, &capacity, stream));
    break;
  default:
    SHOW(getdelim(&line, &capacity, 'b', stream));
  }
  free(line);
  TEXT(text);
}

static void random_write(FILE *stream) {
  char text[12];
  random_text(text, sizeof text, "abc\n");
  switch (below(5)) {
  case 0:
    SHOW(fputc('x', stream));
    break;
  case 1:
    SHOW(putc_unlocked('\n', stream));
    break;
  case 2:
    SHOW(fwrite(text, 1, strlen(text), stream));
    break;
  case 3:
    SHOW(fputs(text, stream));
    break;
  default:
    SHOW(fprintf(stream, "%3s", text));
  }
}

static void show_file(const char *path) {
  char text[512];
  int descriptor = open(path, O_RDONLY);
  dump(text, (size_t)read(descriptor, text, sizeof text));
  close(descriptor);
}

static void exercise(const char *mode, int buffering) {
  FILE *stream = fopen("file", "w");
  fputs("ab\ncd\n\nlast line", stream);
  fclose(stream);
  stream = fopen("file", mode);
  printf("mode %s, %d\n", mode, setvbuf(stream, NULL, buffering, 0));
  printf("%d %d %d\n", __freadable(stream), __fwritable(stream), !!__flbf(stream));
  REPEAT(8) {
    void (*action)(FILE *) = below(2) ? random_read : random_write;
    REPEAT(3) action(stream);
    printf("%ld %d %d\n", ftell(stream), feof(stream), ferror(stream));
    clearerr(stream);
    int whence = (int)below(3);
    fflush(stream);
    SHOW(fseek(stream, (int)below(8) - 3, whence));
    SHOW(fseek(stream, 0, SEEK_CUR));
  }
  SHOW(fclose(stream));
  show_file("file");
}

static void buffering(void) {
  static char buffer[BUFSIZ];
  FILE *stream = fopen("held", "w+");
  fputs("one\ntwo", stream);
  printf("%zu %d %d\n", __fpending(stream), !!__fwriting(stream), !!__freading(stream));
  show_file("held");
  SHOW(fflush(NULL));
  show_file("held");
  fputs("lost", stream);
  __fpurge(stream);
  REPEAT(5000) putc_unlocked('a' + round % 26, stream);
  fpos_t position;
  fpos64_t wide_position;
  SHOW(fseeko(stream, 4090, SEEK_SET));
  SHOW(fgetpos(stream, &position) + fgetpos64(stream, &wide_position));
  REPEAT(4) random_read(stream);
  SHOW(fsetpos(stream, &position) + ftello(stream));
  SHOW(fsetpos64(stream, &wide_position) + ftello64(stream));
  SHOW(fseeko64(stream, 0, 7));
  SHOW(ungetc('1', stream) + ungetc('2', stream));
  SHOW(getc(stream));
  SHOW(getc(stream));
  flockfile(stream);
  funlockfile(stream);
  SHOW(ftrylockfile(stream));
  SHOW(__fsetlocking(stream, FSETLOCKING_QUERY));
  SUCCEEDS(freopen("held", "w", stream));
  setlinebuf(stream);
  fputs("line\nrest", stream);
  show_file("held");
  SUCCEEDS(freopen(NULL, "r", stream));
  random_read(stream);
  fclose(stream);

  stream = fopen("/dev/full", "w");
  setbuffer(stream, buffer, sizeof buffer);
  SHOW(fputs("x", stream));
  SHOW(fclose(stream));
  stream = fdopen(open("/dev/full", O_WRONLY), "w");
  setbuf(stream, NULL);
  SHOW(fputc('x', stream));
  SUCCEEDS(fdopen(fileno(stream), "r"));
  SUCCEEDS(fopen("missing", "r"));
  SUCCEEDS(fopen("held", "wx"));
  SUCCEEDS(fopen("held", "?"));
  SHOW(getc(fopen(".", "r")));
}

static ssize_t shout(void *cookie, const char *bytes, size_t size) {
  printf("%s %.*s\n", (char *)cookie, (int)size, bytes);
  return (ssize_t)size;
}

static void in_memory(void) {
  char bytes[12] = "ab\ncd";
  const char *modes[] = {"r", "r+", "a", "w", "w+"};
  EACH(mode, modes) {
    FILE *stream = fmemopen(bytes, sizeof bytes, *mode);
    SHOW(fputs("xyz", stream));
    SHOW(fseek(stream, 1, SEEK_SET));
    SHOW(getc(stream));
    SHOW(fseek(stream, 0, SEEK_END) + ftell(stream));
    SHOW(fseek(stream, 13, SEEK_SET));
    fclose(stream);
    dump(bytes, sizeof bytes);
  }
  char *text;
  size_t length;
  FILE *stream = open_memstream(&text, &length);
  REPEAT(10) {
    random_write(stream);
    fflush(stream);
    dump(text, length + 1);
  }
  fclose(stream);
  TEXT(text);
  stream = fopencookie("cookie", "w", (cookie_io_functions_t){.write = shout});
  fputs("crumbs", stream);
  SHOW(fileno(stream));
  SHOW(fclose(stream));
}

static ssize_t break_off(void *cookie, char *buffer, size_t size) {
  *buffer = 'x';
  errno = EIO;
  return (*(int *)cookie)++ == 1 ? -1 : 1;
}

static void fail_inside_a_line(void) {
  char line[4];
  FILE *stream = fopencookie(&(int){0}, "r", (cookie_io_functions_t){.read = break_off});
  REPEAT(2) {
    TEXT(fgets(line, sizeof line, stream));
    SHOW(ferror(stream));
  }
  fclose(stream);
}

int main(void) {
  const char *modes[] = {"r", "w", "a", "r+", "w+", "a+"};
  fail_inside_a_line();
  EACH(mode, modes) {
    exercise(*mode, _IOFBF);
    exercise(*mode, _IOLBF);
    exercise(*mode, _IONBF);
  }
  buffering();
  in_memory();
  SHOW(getchar());
  SUCCEEDS(freopen("held", "r", stdin));
  char line[16];
  SHOW(__underflow(stdin));
  TEXT(gets(line));
  SHOW(puts("text"));
  SHOW(putchar('\n'));
  SHOW(__overflow(stdout, '\n'));
}
