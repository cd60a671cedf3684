// The 32-bit heap runs out of fresh addresses, so the freed block's is handed out again.
//@ bits: 32
//@ replay: no, AddressSanitizer forgets a block once its address is reused
//@ paths: 0 1
#include <stdint.h>
#include <stdlib.h>

#define SIZE (64 << 20)

int main(void) {
  char *stale = malloc(SIZE), *fresh = NULL;
  uintptr_t address = (uintptr_t)stale;
  free(stale);
  while ((uintptr_t)fresh != address) {
    free(fresh);
    fresh = malloc(SIZE);
  }
  *fresh = 1;
  return *stale; //~ use-after-free
}
