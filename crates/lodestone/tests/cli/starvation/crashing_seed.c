#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size != 16)
    return 0;
  uint64_t a, h;
  memcpy(&a, data, 8);
  memcpy(&h, data + 8, 8);
  for (int i = 0; i < 32; i++) {
    h ^= a;
    h *= h | 1;
    h ^= h >> 29;
    a += h;
  }
  if ((h ^ a) == 0x1234567890abcdef)
    return 0;
  abort(); // bug: abort
}
