/* The types of glibc's ABI. A name that ends in 64 is what _FILE_OFFSET_BITS=64 selects on a 32-bit target. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef ptrdiff_t ssize_t;
typedef long off_t;
typedef int64_t off64_t;
typedef long time_t;
typedef long clock_t;
typedef uint64_t dev_t;
typedef unsigned mode_t;
typedef unsigned uid_t;
typedef unsigned gid_t;
typedef int pid_t;

struct timespec {
  time_t tv_sec;
  long tv_nsec;
};

struct timeval {
  time_t tv_sec;
  long tv_usec;
};
