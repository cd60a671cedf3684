/* Where an STM32 has its flash and RAM. */
ENTRY(reset)
MEMORY {
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 128K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
INCLUDE sections.ld
