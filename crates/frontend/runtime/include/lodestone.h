/* Everything in <klee/klee.h>, and shorter ways to say the common things. */
#ifndef LODESTONE_H
#define LODESTONE_H

#include <klee/klee.h>

/* Makes a variable or an array an input, named after itself. */
#define lodestone_symbolic(variable) klee_make_symbolic(&(variable), sizeof(variable), #variable)

/* Keeps only the inputs for which `condition`, of any scalar type, is true. */
#define lodestone_assume(condition) klee_assume(!!(condition))

/* Reports a bug for any input that makes `condition` false. */
#define lodestone_assert(condition) klee_assert(condition)

#endif
