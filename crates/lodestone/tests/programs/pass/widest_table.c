// A table of 4 MiB is read at a symbolic offset however low the memory limit is.
//@ options: --max-memory 63M
#include <klee/klee.h>

static unsigned char bytes[4 << 20];

int main(void) { return bytes[(unsigned)klee_int("index") % sizeof bytes]; }
