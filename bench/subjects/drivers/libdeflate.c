/* Decompresses N symbolic bytes with libdeflate (Debian source package libdeflate). */
#include <klee/klee.h>
#include <libdeflate.h>

/* The processor is known to have no special instructions, so every tool runs the portable code. */
volatile unsigned libdeflate_x86_cpu_features = 0x80000000;
void libdeflate_init_x86_cpu_features(void) {}

int main(void) {
  unsigned char packed[N], plain[32];
  klee_make_symbolic(packed, sizeof packed, "packed");
  struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
  size_t length;
  libdeflate_deflate_decompress(decompressor, packed, sizeof packed, plain, sizeof plain, &length);
  libdeflate_free_decompressor(decompressor);
  return 0;
}
