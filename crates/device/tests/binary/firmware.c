/* Freestanding firmware with each kind of control flow that compilers make. */
volatile unsigned port, ticks;

static inline unsigned scramble(unsigned value) {
  return value * 33 + port; /* the inlined line */
}

__attribute__((noinline)) unsigned choose(unsigned key, unsigned value) {
  switch (key) {
  case 0: port = 11; return value + 3;
  case 1: ticks = value; return value ^ 0x55;
  case 2: return scramble(value);
  case 3: port = value; ticks = 1; return 9;
  case 4: return value << 3 | ticks;
  case 5: ticks = port; return value - 77;
  case 6: port = ticks; return ~value;
  case 8: port += 2; return value >> 2;
  default: return 0;
  }
}

static unsigned twice(unsigned value) { return value > port ? 2 * value : value - 1; }
static unsigned in_the_tail(unsigned value) { return choose(value & 15, port); }
unsigned (*const volatile actions[])(unsigned) = {twice, in_the_tail};

#ifdef __riscv
__attribute__((interrupt))
#endif
void on_timer(void) { ticks++; }

void start(void) {
#ifdef __riscv
  port = (unsigned)on_timer;
#endif
  for (;;)
    port = actions[port & 1](ticks);
}

#ifndef __riscv
__attribute__((section(".vectors"), used))
static void *const vectors[16] = {(void *)0x20001000, start, [15] = on_timer};
#endif
