//@ options: --assume orderings --clang-arg=--target=riscv32-unknown-elf --interrupt on_timer --device-memory 0x0200bff8:8
//@ bits: 32
//@ replay: no, it is for another processor
#include <stdint.h>

static volatile uint8_t pending;

__attribute__((interrupt)) void on_timer(void) {
  if (*(volatile uint32_t *)0x0200bff8)
    pending |= 3;
}

int main(void) {
  for (;;) {
    uint32_t status;
    __asm volatile("csrrci %0, mstatus, 8" : "=r"(status));
    pending &= ~1;
    __asm volatile("csrs mstatus, %0" ::"r"(status & 8));
    pending &= ~2; //~ data-race
    __asm volatile("wfi");
  }
}
