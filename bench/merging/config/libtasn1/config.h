/* Stands for the header that configure writes. The template holds gnulib's macros. */
#include "config.h.in"
#define HAVE_SYS_TYPES_H 1
#define SIZEOF_UNSIGNED_INT 4
#define SIZEOF_UNSIGNED_LONG_INT 8
#define WORD_BIT 32
