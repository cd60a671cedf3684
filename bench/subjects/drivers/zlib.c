/* Inflates N symbolic bytes with zlib (Debian source package zlib). */
#include <klee/klee.h>
#include <zlib.h>

int main(void) {
  unsigned char packed[N], unpacked[16];
  klee_make_symbolic(packed, sizeof packed, "packed");
  z_stream stream = {.next_in = packed, .avail_in = N, .next_out = unpacked, .avail_out = 16};
  inflateInit2(&stream, -8);
  inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  return 0;
}
