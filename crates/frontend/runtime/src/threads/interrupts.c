/* What firmware masks interrupts with: CMSIS's functions, and those that the front end puts in the place of assembly. */
#include <scheduler.h>

enum { RISCV_ENABLED = 8 };

void __disable_irq(void) { __lodestone_mask_interrupts(1); }
void __enable_irq(void) { __lodestone_mask_interrupts(0); }
uint32_t __get_PRIMASK(void) { return (uint32_t)__lodestone_are_interrupts_masked(); }
void __set_PRIMASK(uint32_t mask) { __lodestone_mask_interrupts((int)(mask & 1)); }

void __WFI(void) {
  if (__lodestone_is_threaded())
    __lodestone_await(NULL, YIELD, NULL, 0);
}

/* Clears and then sets these bits of RISC-V's `mstatus`, of which only one is kept. Gives the value before. */
uint32_t __lodestone_change_mstatus(uint32_t cleared, uint32_t set) {
  uint32_t before = __lodestone_are_interrupts_masked() ? 0 : RISCV_ENABLED;
  if ((cleared | set) & RISCV_ENABLED)
    __lodestone_mask_interrupts(!(set & RISCV_ENABLED));
  return before;
}
