/* The system calls that the libraries of C++ and Rust make by number. */
#include <engine.h>
#include <errno.h>
#include <sys/types.h>

pid_t gettid(void);
ssize_t getrandom(void *buffer, size_t size, unsigned flags);
long __lodestone_futex(const int *word, int request, int value, const struct timespec *limit);

long syscall(long number, ...) {
#ifdef __x86_64__
  enum { GETTID = 186, FUTEX = 202, GETRANDOM = 318, STATX = 332, FUTEX_WAKE = 1 };
  __builtin_va_list arguments;
  __builtin_va_start(arguments, number);
  if (number == GETTID)
    return gettid();
  /* Callers then fall back on stat. */
  if (number == STATX)
    return __fail(ENOSYS);
  if (number == FUTEX || number == GETRANDOM) {
    void *address = __builtin_va_arg(arguments, void *);
    if (number == GETRANDOM)
      return getrandom(address, __builtin_va_arg(arguments, size_t), 0);
    int request = __builtin_va_arg(arguments, int);
    int value = __builtin_va_arg(arguments, int);
    return __lodestone_futex(address, request, value, (request & 0x7f) == FUTEX_WAKE ? NULL : __builtin_va_arg(arguments, void *));
  }
#endif
  __lodestone_unsupported("a system call by its number");
}
