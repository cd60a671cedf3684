/* Stands for the header that configure writes. */
#define HAVE_STDINT_H 1
