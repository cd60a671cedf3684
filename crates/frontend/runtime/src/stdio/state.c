/* Questions about a stream, and <stdio_ext.h>. */
#include <stream.h>

int feof(FILE *stream) { return (stream->flags & SEEN_END) != 0; }
ALIAS(feof_unlocked, feof);

int ferror(FILE *stream) { return (stream->flags & SEEN_ERROR) != 0; }
ALIAS(ferror_unlocked, ferror);

void clearerr(FILE *stream) { stream->flags &= ~(SEEN_END | SEEN_ERROR); }
ALIAS(clearerr_unlocked, clearerr);

int fileno(FILE *stream) { return stream->fileno < 0 ? __fail(EBADF) : stream->fileno; }
ALIAS(fileno_unlocked, fileno);

size_t __fpending(FILE *stream) { return (size_t)(stream->write_ptr - stream->write_base); }

int __freadable(FILE *stream) { return !(stream->flags & NO_READS); }

int __fwritable(FILE *stream) { return !(stream->flags & NO_WRITES); }

int __freading(FILE *stream) {
  return (stream->flags & NO_WRITES) || (!(stream->flags & (PUTTING | NO_READS)) && stream->buf_base);
}

int __fwriting(FILE *stream) { return stream->flags & (PUTTING | NO_READS); }

int __flbf(FILE *stream) { return stream->flags & LINE_BUFFERED; }

void __fpurge(FILE *stream) {
  stream->read_end = stream->read_ptr;
  stream->write_ptr = stream->write_base;
}

int __fsetlocking(FILE *stream, int type) {
  enum { LOCKED_BY_LIBRARY = 1 };
  return LOCKED_BY_LIBRARY;
}
