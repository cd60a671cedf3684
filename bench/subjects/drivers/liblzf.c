/* Decompresses N symbolic bytes with LibLZF (Debian source package liblzf). */
#include <klee/klee.h>
#include <lzf.h>

int main(void) {
  unsigned char packed[N], plain[32];
  klee_make_symbolic(packed, sizeof packed, "packed");
  lzf_decompress(packed, sizeof packed, plain, sizeof plain);
  return 0;
}
