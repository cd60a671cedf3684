/* Decompresses N symbolic bytes with LZ4 (Debian source package lz4). */
#include <klee/klee.h>
#include <lz4.h>

int main(void) {
  char packed[N], unpacked[32] = "";
  klee_make_symbolic(packed, sizeof packed, "packed");
  LZ4_decompress_safe(packed, unpacked, sizeof packed, sizeof unpacked);
  return 0;
}
