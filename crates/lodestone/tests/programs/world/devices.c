//@ options: --device-memory sensor --device-memory 0x40000000:4
#include <assert.h>
#include <klee/klee.h>
#include <stdint.h>

extern volatile uint8_t status;
volatile uint16_t sensor;
static volatile int own;

int main(void) {
  switch (klee_choose(4)) {
  case 0:
    sensor = 1;
    if (sensor < 8)
      assert(sensor < 8); //~ assertion
    break;
  case 1:
    while (status & 1) {
    }
    assert(status != 5); //~ assertion
    break;
  case 2:
    own = 3;
    assert(own == 3);
    break;
  default:
    *(volatile uint32_t *)0x40000000 = 1;
    *(volatile uint32_t *)0x40000004 = 1; //~ gap unknown-variable
  }
}
