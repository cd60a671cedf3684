/* Stands for the header that configure writes, for Linux with glibc. */
#define APR_OFF_T_STRFN strtol
#define HAVE_STDDEF_H 1
#define HAVE_STDLIB_H 1
#define USE_ATOMICS_GENERIC 1
#include "arch/apr_private_common.h"
