/* Reads a tag and a length from N symbolic bytes with libtasn1 (Debian source package libtasn1-6). */
#include <klee/klee.h>
#include <libtasn1.h>

int main(void) {
  unsigned char encoded[N], class;
  klee_make_symbolic(encoded, sizeof encoded, "encoded");
  unsigned long tag;
  int tag_size, length_size;
  if (asn1_get_tag_der(encoded, N, &class, &tag_size, &tag) != ASN1_SUCCESS)
    return 1;
  asn1_get_length_ber(encoded + tag_size, N - tag_size, &length_size);
  return 0;
}
