ENTRY(start)
SECTIONS {
  .text 0x08000000 : { KEEP(*(.vectors)) *(.text.start) *(.text*) }
  .rodata : { *(.rodata* .srodata* .data* .sdata*) }
  .bss 0x20000000 : { *(.bss* .sbss*) }
  /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}
