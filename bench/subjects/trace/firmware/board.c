// Makes firmware of one of the benchmark's programs, which is compiled with -Dmain=program.
// A timer interrupt counts ticks, and an endless loop serves the requests that a host has put into
// the mailbox. A request is the program's argument and then its standard input, each ended by a NUL.

#undef main

#include <stdint.h>

#include "board.h"

int program(int argc, char **argv);

__attribute__((section(".noinit"))) char mailbox[4096];
const char *input = mailbox;
static volatile uint32_t ticks, overdue;
static uint32_t deadline;

static void tick(void) {
  if (++ticks > deadline)
    overdue++;
}

extern uint32_t _sidata[], _sdata[], _edata[], _sbss[], _ebss[], _estack[];
int main(void);

void reset(void) {
  for (uint32_t *from = _sidata, *to = _sdata; to < _edata;)
    *to++ = *from++;
  for (uint32_t *to = _sbss; to < _ebss;)
    *to++ = 0;
  main();
}

#ifdef __arm__

#define SYSTICK ((volatile uint32_t *)0xe000e010)

static void start_timer(void) {
  SYSTICK[1] = 4999;
  SYSTICK[2] = 0;
  SYSTICK[0] = 7;
}

void timer_handler(void) { tick(); }

void fault_handler(void) { idle(); }

__attribute__((section(".start"), used)) static void (*const VECTORS[16])(void) = {
    (void (*)(void))_estack, reset, fault_handler, fault_handler, [15] = timer_handler};

#else

#define MTIMECMP (*(volatile uint64_t *)0x02004000)
#define MTIME (*(volatile uint32_t *)0x0200bff8)

__attribute__((interrupt, aligned(4))) void timer_handler(void) {
  tick();
  MTIMECMP = MTIME + 2400;
}

static void start_timer(void) {
  MTIMECMP = MTIME + 2400;
  __asm__ volatile("csrw mtvec, %0; csrw mie, %1; csrsi mstatus, 8" ::"r"(timer_handler), "r"(0x80));
}

__attribute__((section(".start"), naked)) void _start(void) {
  __asm__(".option push; .option norelax; la gp, __global_pointer$; .option pop\n"
          "la sp, _estack; j reset");
}

#endif

__attribute__((noinline)) void idle(void) {
  for (;;)
    __asm__ volatile("wfi");
}

static void skip_text(void) {
  while (*input++)
    ;
}

__attribute__((noinline)) int serve(void) {
  char *argv[] = {"program", (char *)input, 0};
  skip_text();
  deadline = ticks + 3;
  int status = program(2, argv);
  skip_text();
  return status;
}

int main(void) {
  start_timer();
  for (;;) {
    if (input[0] || input[1])
      serve();
    else
      idle();
  }
}
