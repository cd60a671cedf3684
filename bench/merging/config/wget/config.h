/* Stands for the header that configure writes, without TLS, IRIs or translations. The template
   holds gnulib's macros. */
#include "config.h.in"
#define _GNU_SOURCE 1
#define HAVE_STRCASECMP 1
#define HAVE_STRNCASECMP 1
#define GNULIB_XALLOC 1
#define GNULIB_XALLOC_DIE 1
