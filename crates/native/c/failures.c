/* The wrappers of the calls that a test can make fail. This file follows server.c. */

static int call_fails(int function, int error) {
  static int32_t calls[FALLIBLE_FUNCTIONS];
  if (++calls[function] != request.failing_call[function] || request.failures_left == 0)
    return 0;
  request.failures_left--;
  errno = error;
  return 1;
}

WEAK ssize_t __lodestone_wrap_read(int descriptor, void *buffer, size_t size) {
  return call_fails(READ, EIO) ? -1 : read_descriptor(descriptor, buffer, size);
}

WEAK ssize_t __lodestone_wrap_write(int descriptor, const void *buffer, size_t size) {
  return call_fails(WRITE, EIO) ? -1 : write_descriptor(descriptor, buffer, size);
}

WEAK int __lodestone_wrap_close(int descriptor) {
  return call_fails(CLOSE, EIO) ? -1 : close_descriptor(descriptor);
}

WEAK int __lodestone_wrap_ftruncate(int descriptor, off_t size) {
  return call_fails(FTRUNCATE, EIO) ? -1 : ftruncate(descriptor, size);
}

WEAK char *__lodestone_wrap_getcwd(char *buffer, size_t size) {
  return call_fails(GETCWD, ERANGE) ? NULL : getcwd(buffer, size);
}
