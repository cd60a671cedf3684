/* The system's random bytes, as one fixed sequence, so that every run is the same. */
#include <engine.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/types.h>

void arc4random_buf(void *buffer, size_t size) {
  static uint64_t state;
  for (size_t i = 0; i < size; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    ((unsigned char *)buffer)[i] = (unsigned char)(state >> 56);
  }
}

uint32_t arc4random(void) {
  uint32_t value;
  arc4random_buf(&value, sizeof value);
  return value;
}

uint32_t arc4random_uniform(uint32_t limit) { return (uint32_t)((uint64_t)arc4random() * limit >> 32); }

ssize_t getrandom(void *buffer, size_t size, unsigned flags) {
  arc4random_buf(buffer, size);
  return (ssize_t)size;
}

int getentropy(void *buffer, size_t size) {
  enum { MOST = 256 };
  if (size > MOST)
    return __fail(EIO);
  arc4random_buf(buffer, size);
  return 0;
}
