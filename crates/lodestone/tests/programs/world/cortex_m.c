//@ options: --assume orderings --clang-arg=--target=thumbv7em-none-eabi --interrupt SysTick_Handler
//@ bits: 32
//@ replay: no, it is for another processor
#include <stdint.h>

static uint32_t guarded, unguarded;

void SysTick_Handler(void) {
  guarded = 0;
  unguarded = 0; //~ data-race
}

int main(void) {
  uint32_t mask, zeros;
  __asm volatile("MRS %0, primask\n\tcpsid i" : "=r"(mask)::"memory");
  guarded = 1;
  __asm volatile("dsb 0xF" ::: "memory");
  __asm("clz %0, %1" : "=r"(zeros) : "r"(guarded));
  if (zeros != 31 || mask != 0)
    __builtin_trap();
  __asm volatile("MSR primask, %0" ::"r"(mask) : "memory");
  unguarded = 1;
  for (;;)
    __asm volatile("wfi");
}
