/* The board's memory. The core starts at the first address of ROM. The regions must not overlap. */
MEMORY {
  ROM (rx) : ORIGIN = 0x00100000, LENGTH = 64M
  RAM (rw) : ORIGIN = 0x10000000, LENGTH = 256M
  INPUT (rw) : ORIGIN = 0x30000000, LENGTH = 64M
}

/* At the start of RAM, so that an overflow leaves it. The heap takes what the variables leave. */
STACK_SIZE = 1M;
