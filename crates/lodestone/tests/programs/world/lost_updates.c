//@ options: --assume orderings --interrupt tick --device-memory descriptor
#include <stdint.h>

static volatile uint8_t count, flag;
volatile struct descriptor { uint32_t address, length; } descriptor;

void tick(void) {
  flag = 1;
  if (count < 2)
    count++;
}

int main(void) {
  if (flag)
    flag = 0;
  uint8_t seen = count;
  if (seen)
    count = seen - 1; //~ data-race
  struct descriptor copy = descriptor; //~ gap unsupported
  return copy.length;
}
