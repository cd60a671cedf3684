#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <klee/klee.h>
int main(void) {
  uint16_t in; klee_make_symbolic(&in, sizeof in, "in");
  unsigned v = in >> 2, r;
  switch (in & 3) {
  case 0: __asm__ volatile("" : "+r"(v) : : "memory"); assert(v != 11); break; //~ assertion
  case 1: __asm__ volatile("pause"); assert(v != 12); break; //~ assertion
  case 2: __asm__("bsrl %1, %0" : "=r"(r) : "r"(v | 1)); assert(r != 2); break; //~ assertion
  case 3: __asm__ volatile("mfence" ::: "memory"); assert(v != 14); break; //~ assertion
  }
  return 0;
}
