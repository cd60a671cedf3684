// The driver of a training image for Cortex-M, in the instructions that an M0 has. It works through
// the records of the table that follows it; `training_image/table.rs` has their format.
//
// It uses no stack. Calls run on the process stack, so the main stack pointer is free to keep the
// position in the table, where no fault can lose it.

        .syntax unified
        .thumb
        .text

start:  cpsid i
        movs r0, #2
        msr control, r0
        isb
        adr r4, table

next:   ldm r4!, {r5, r6, r7}           // From r5 up to r6, the words at r7, or zeros.
        cmp r5, r6
        beq enter
        cmp r7, #0
        beq clear
copy:   ldm r7!, {r0}
        stm r5!, {r0}
        cmp r5, r6
        bne copy
        b next
clear:  movs r0, #0
        movs r1, #0
        movs r2, #0
        movs r3, #0
1:      stm r5!, {r0-r3}
        cmp r5, r6
        bne 1b
        b next

enter:  cmp r7, #0                      // The function, and in r5 its stack.
        beq finished
        mov sp, r5
        ldm r4!, {r0-r3, r5, r6}        // Its arguments, PRIMASK and CONTROL.
        msr msp, r4
        msr primask, r5
        msr control, r6
        isb
        blx r7
returned:
        mrs r0, control                 // Only an exception gives a guarded call its privilege back.
        lsls r0, #31
        beq resume
        udf #0
resume: cpsid i
        mrs r4, msp
        b next

// `training_image/stubs.rs` describes their state.
stubs:  .set number, 0
        .rept STUBS
        movs r0, #number
        b stub
        .set number, number + 1
        .endr
stub:   ldr r1, =STUB_STATE
        ldr r2, [r1]
        subs r2, #1
        beq returned
        str r2, [r1]
        lsls r0, #6
        adds r1, #16
        adds r1, r0                     // This stub's cursor, which its results follow.
        ldrb r2, [r1]
        adds r2, #1
        movs r3, #63
        ands r2, r3
        strb r2, [r1]
        ldrb r0, [r1, r2]
        adds r0, #1                     // 255 stands for -1.
        uxtb r0, r0
        subs r0, #1
        asrs r1, r0, #31
nothing:
        bx lr

finished:
        b finished

// Every fault comes here, and so does the timer that ends a call which takes too long.
caught: cpsid i
        movs r0, #0
        msr control, r0
        ldr r0, =STACK_TOP - 32
        msr psp, r0
        adr r1, 2f
        str r1, [r0, #24]
        ldr r1, =0x01000000
        str r1, [r0, #28]
        ldr r0, =0xfffffffd
        bx r0
        .balign 4
2:      b resume

        .ltorg
        .balign 4
table:
