SECTIONS {
  .text : { KEEP(*(.start)) *(.text*) } > FLASH
  .rodata : { *(.rodata* .srodata*) . = ALIGN(4); } > FLASH
  .data : ALIGN(4) { _sdata = .; *(.data* .sdata*) . = ALIGN(4); _edata = .; } > RAM AT > FLASH
  .bss : ALIGN(4) { _sbss = .; *(.sbss* .bss* COMMON) . = ALIGN(4); _ebss = .; } > RAM
  .noinit (NOLOAD) : { *(.noinit) } > RAM
  /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}
_sidata = LOADADDR(.data);
_estack = ORIGIN(RAM) + LENGTH(RAM);
