// The pointer keeps its object, so an address inside another one is still out of bounds.
//@ bits: 32 64
#include <klee/klee.h>
#include <stdint.h>

int first[4], second[4], *slots[4];

int main(void) {
  int slot = klee_range(0, 4, "slot");
  slots[slot] = first;
  return slots[slot][((intptr_t)second - (intptr_t)first) / 4]; //~ out-of-bounds
}
