//@ options: --device-memory 0x40011000:8
#include <stdint.h>

#define STATUS (*(volatile uint32_t *)0x40011000)
#define DATA (*(volatile uint32_t *)0x40011004)
static uint8_t frame[8];
static uint8_t receive(void) {
  while (!(STATUS & 0x20)) {
  }
  return DATA;
}
int main(void) {
  if (receive() != 0x55 || receive() != 0xAA)
    return 0;
  uint8_t length = receive();
  for (int i = 0; i < length && i < 16; i++)
    frame[i] = receive(); //~ out-of-bounds
  return 0;
}
