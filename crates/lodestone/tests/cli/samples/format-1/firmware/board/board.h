/* What the firmware needs from a board. board.c provides it, and memory.ld says where the memory is. */
#pragma once

#include <stddef.h>

/* Runs once, before the program. On return the INPUT region must hold an input file. */
void board_start(void *input, size_t capacity);
/* The program's standard output (1) or standard error (2). */
void board_write(int descriptor, const char *bytes, size_t size);
_Noreturn void board_exit(int status);
/* The program aborted, or asked for what the device cannot do. */
_Noreturn void board_fault(const char *what);

/* Only the probed image calls this, at each marker. It is not called as C functions are: the marker's number is in
 * gp, the return address is in tp, and no other register may change. */
void board_marker(void);
