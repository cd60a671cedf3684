/* The simulated board, whose peripherals are six words that can only be written. */
#include "board.h"

#include <stdint.h>

#define PORTS 0xF0000000
#define TEXT(value) #value
#define EXPANDED(macro) TEXT(macro)

enum port { EXIT, OUTPUT, ERRORS, FAULT, MARKER, CYCLE };

static void put(enum port port, uint32_t value) { ((volatile uint32_t *)PORTS)[port] = value; }

/* The simulator has loaded the input. A real board can read it here, or leave that to a debugger. */
void board_start(void *input, size_t capacity) {}

void board_write(int descriptor, const char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    put(descriptor == 1 ? OUTPUT : ERRORS, (unsigned char)bytes[i]);
}

_Noreturn void board_exit(int status) {
  for (;;)
    put(EXIT, (uint32_t)status);
}

_Noreturn void board_fault(const char *what) {
  for (;;)
    put(FAULT, (uint32_t)what);
}

/* A write to MARKER toggles the marker pin. With the write to CYCLE it adds a line to the cycle log. */
__attribute__((naked)) void board_marker(void) {
  __asm__("sw t0, -4(sp)\n"
          "li t0, " EXPANDED(PORTS) "\n"
          "sw gp, 16(t0)\n"
          "rdcycle gp\n"
          "sw gp, 20(t0)\n"
          "lw t0, -4(sp)\n"
          "jr tp");
}
