/* Stands for the header that configure writes. The driver sets the hash salt, so no entropy is needed. */
#define BYTEORDER 1234
#define XML_CONTEXT_BYTES 1024
#define XML_POOR_ENTROPY 1
