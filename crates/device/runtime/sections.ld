/* Where each section goes, in the regions of a board's memory.ld. */
ENTRY(__lodestone_reset)

SECTIONS {
  /* The library comes first, so that a change to the program moves as little as it can. */
  .text : {
    KEEP(*(.text.reset))
    *(EXCLUDE_FILE(*program.o) .text EXCLUDE_FILE(*program.o) .text.*)
    KEEP(*program.o(.text .text.*))
    . = ALIGN(4);
  } > ROM
  .rodata : ALIGN(4) {
    KEEP(*program.o(.rodata .rodata.* .srodata .srodata.*))
    *(.rodata .rodata.* .srodata .srodata.*)
    . = ALIGN(4);
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
    __init_array_end = .;
    __fini_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array))
    __fini_array_end = .;
  } > ROM
  .stack (NOLOAD) : {
    . += STACK_SIZE;
    . = ALIGN(16);
    __lodestone_stack_top = .;
  } > RAM
  .data : ALIGN(16) {
    KEEP(*program.o(.data .data.* .sdata .sdata.*))
    *(.data .data.* .sdata .sdata.*)
    . = ALIGN(4);
  } > RAM AT > ROM
  .bss (NOLOAD) : ALIGN(16) {
    KEEP(*program.o(.bss .bss.* .sbss .sbss.*))
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(16);
  } > RAM AT > RAM
  /DISCARD/ : { *(.eh_frame .comment) }
}

__lodestone_data_image = LOADADDR(.data);
__lodestone_data_start = ADDR(.data);
__lodestone_data_end = ADDR(.data) + SIZEOF(.data);
__lodestone_bss_start = ADDR(.bss);
__lodestone_heap_start = ADDR(.bss) + SIZEOF(.bss);
__lodestone_ram_start = ORIGIN(RAM);
__lodestone_ram_end = ORIGIN(RAM) + LENGTH(RAM);
__lodestone_input_start = ORIGIN(INPUT);
__lodestone_input_end = ORIGIN(INPUT) + LENGTH(INPUT);
