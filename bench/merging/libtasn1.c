/* Drivers for the decoders and the name look-up of libtasn1. */
#include <libtasn1.h>

#include "driver.h"

static intptr_t drive_find_node(void) {
  /* Example DEFINITIONS ::= BEGIN Pair ::= SEQUENCE { first INTEGER, second BOOLEAN } END */
  enum { DEFINITIONS = 16, EXPLICIT = 1 << 11, DOWN = 1 << 29, RIGHT = 1 << 30 };
  static const asn1_static_node grammar[] = {
      {"Example", DEFINITIONS | EXPLICIT | DOWN, NULL},
      {NULL, ASN1_ETYPE_OBJECT_ID | RIGHT, NULL},
      {"Pair", ASN1_ETYPE_SEQUENCE | DOWN, NULL},
      {"first", ASN1_ETYPE_INTEGER | RIGHT, NULL},
      {"second", ASN1_ETYPE_BOOLEAN, NULL},
      {NULL, 0, NULL},
  };
  asn1_node definitions = NULL;
  if (asn1_array2tree(grammar, &definitions, NULL) != ASN1_SUCCESS)
    abort();
  return asn1_find_node(definitions, symbolic_string()) != NULL;
}

static intptr_t drive_get_octet_der(void) {
  static unsigned char octets[CAPACITY];
  size_t size = symbolic_length();
  int consumed, length;
  int status =
      asn1_get_octet_der(symbolic_bytes(size), size, &consumed, octets, sizeof octets, &length);
  return status == ASN1_SUCCESS ? length : -1;
}

static intptr_t drive_get_length_ber(void) {
  size_t size = symbolic_length();
  int consumed;
  return asn1_get_length_ber(symbolic_bytes(size), size, &consumed);
}

static intptr_t drive_decode_simple_ber(void) {
  size_t size = symbolic_length();
  unsigned char *octets;
  unsigned length, consumed;
  int status = asn1_decode_simple_ber(ASN1_ETYPE_OCTET_STRING, symbolic_bytes(size), size, &octets,
                                      &length, &consumed);
  return status == ASN1_SUCCESS ? (intptr_t)length : -1;
}
