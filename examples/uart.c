/* A UART driver: an interrupt handler puts the bytes that arrive into a ring buffer, and the main loop takes them out.
 *
 *   lodestone run examples/uart.c --device-memory 0x40011000:8 --interrupt uart_handler
 *
 * It has a race. With -D MENDED it masks interrupts while it updates the count, and has none. */
#include <assert.h>
#include <stdint.h>

#define STATUS (*(volatile uint32_t *)0x40011000)
#define DATA (*(volatile uint32_t *)0x40011004)
enum { HAS_RECEIVED = 0x20, CAN_SEND = 0x80, CAPACITY = 4 };

/* As CMSIS declares them. */
void __disable_irq(void);
void __enable_irq(void);
void __WFI(void);

static uint8_t ring[CAPACITY], head, tail;
static volatile uint8_t count;

void uart_handler(void) {
  if (!(STATUS & HAS_RECEIVED))
    return;
  uint8_t byte = DATA;
  if (count < CAPACITY) {
    ring[head] = byte;
    head = (head + 1) % CAPACITY;
    count++;
  }
}

static uint8_t receive(void) {
  while (count == 0)
    __WFI();
  uint8_t byte = ring[tail];
  tail = (tail + 1) % CAPACITY;
#ifdef MENDED
  __disable_irq();
  count--;
  assert((tail + count) % CAPACITY == head);
  __enable_irq();
#else
  count--;
#endif
  return byte;
}

static void send(uint8_t byte) {
  while (!(STATUS & CAN_SEND)) {
  }
  DATA = byte;
}

int main(void) {
  for (;;) {
    uint8_t byte = receive();
    send(byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte);
  }
}
