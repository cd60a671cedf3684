// Pointers survive symbolic stores, byte-wise copies and trips through integers.
//@ bits: 32 64
//@ paths: 4 0
#include <assert.h>
#include <klee/klee.h>
#include <stdint.h>

int main(void) {
  int a = 1, b = 2, cells[4] = {3, 4, 5, 6}, index = klee_range(0, 4, "index");
  int *slots[4] = {&a, &a, &a, &a}, *copy, *pointer = &b;
  slots[index] = &b;
  assert(*slots[2] == 1 + (index == 2));
  for (unsigned i = 0; i < sizeof pointer; i++)
    ((char *)&copy)[i] = ((char *)&pointer)[i];
  assert(*copy == 2);
  assert(*(int *)(((uintptr_t)&b | 1) & ~(uintptr_t)1) == 2);
  assert(*(int *)((uintptr_t)cells + 4 * index) == 3 + index);
  uintptr_t flip = -(uintptr_t)klee_range(0, 2, "flip");
  return *(int *)(((uintptr_t)&a & flip) | ((uintptr_t)&b & ~flip));
}
