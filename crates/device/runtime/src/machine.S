/* What C cannot say: the first instructions, and setjmp. */

#define FUNCTION(name) .globl name; .type name, @function; name:

  .section .text.reset, "ax"
FUNCTION(__lodestone_reset)
  la sp, __lodestone_stack_top
  la a0, __lodestone_data_start
  la a1, __lodestone_data_image
  la a2, __lodestone_data_end
  sub a2, a2, a0
  call memcpy
  la a0, __lodestone_bss_start
  li a1, 0
  la a2, __lodestone_heap_start
  sub a2, a2, a0
  call memset
  call __lodestone_start
  unimp

.macro saved_registers operation
  .set offset, 0
  .irp register, ra, sp, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
  \operation \register, offset(a0)
  .set offset, offset + 4
  .endr
.endm

  .section .text.setjmp, "ax"
FUNCTION(setjmp)
FUNCTION(_setjmp)
FUNCTION(sigsetjmp)
FUNCTION(__sigsetjmp)
  saved_registers sw
  li a0, 0
  ret

  .section .text.longjmp, "ax"
FUNCTION(longjmp)
FUNCTION(_longjmp)
FUNCTION(siglongjmp)
  saved_registers lw
  seqz a0, a1
  add a0, a0, a1
  ret
