/* Within the memory of QEMU's `virt` board, which has a timer. */
ENTRY(_start)
MEMORY {
  FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 128K
  RAM (rw) : ORIGIN = 0x80200000, LENGTH = 16K
}
INCLUDE sections.ld
__global_pointer$ = _sdata + 0x800;
