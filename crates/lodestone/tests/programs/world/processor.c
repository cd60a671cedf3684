#include <assert.h>
#include <cpuid.h>
#include <klee/klee.h>

int main(void) {
  unsigned a, b, c, d;
  if (klee_choose(2)) {
    __cpuid(1, a, b, c, d); //~ gap assumption
    assert(d & bit_SSE2);
  } else {
    assert(__builtin_cpu_supports("sse2")); //~ gap assumption
  }
}
