/* Folds results into an exit status without a branch. */
#define _GNU_SOURCE
#include <errno.h>
#include <klee/klee.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned char digest;

static inline int note_bytes(const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    digest = (unsigned char)(digest * 31 + ((const unsigned char *)bytes)[i]);
  return digest;
}

static inline int note(long long value) { return note_bytes(&value, sizeof value); }
