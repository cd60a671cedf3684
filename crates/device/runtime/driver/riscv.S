// The driver of a training image for RV32. It works through the records of the table that follows
// it; `training_image/table.rs` has their format. `mscratch` keeps the position in the table.
//
// With GUARD, calls run in user mode, where they can reach nothing but the firmware and its RAM.
// Only the emulator runs that variant, so a board needs no more than machine mode.

        .option norelax
        .text

// Some cores want this address to be a multiple of 256.
trap:
#ifdef GUARD
        csrw sscratch, t0
        csrr t0, mtval
        srli t0, t0, 20
        addi t0, t0, -0x300
        beqz t0, 1f
        addi t0, t0, -2
        bnez t0, caught
        csrr t0, mcause                 // An interrupt handler has ended with `mret`.
        addi t0, t0, -2
        beqz t0, returned
        j caught
1:      csrr t0, mcause                 // A critical section has used `mstatus`, which is harmless.
        addi t0, t0, -2
        bnez t0, caught
        csrr t0, mepc
        addi t0, t0, 4
        csrw mepc, t0
        csrr t0, sscratch
        mret
#endif
caught: j resume

start:  csrw mie, zero
        lla s0, table
#ifdef GUARD
        li t0, FLASH_START >> 2
        csrw pmpaddr0, t0
        li t0, FLASH_END >> 2
        csrw pmpaddr1, t0
        li t0, RAM_START >> 2
        csrw pmpaddr2, t0
        li t0, RAM_END >> 2
        csrw pmpaddr3, t0
        li t0, 0x0f000d00               // The flash may be read and run, and the RAM written too.
        csrw pmpcfg0, t0
#endif
        csrw mscratch, s0

resume: csrw mie, zero
        lla t0, trap
        csrw mtvec, t0
        csrr s0, mscratch

next:   lw t0, 0(s0)                    // From t0 up to t1, the words at t2, or zeros.
        lw t1, 4(s0)
        lw t2, 8(s0)
        addi s0, s0, 12
        beq t0, t1, enter
        beqz t2, clear
copy:   lw a0, 0(t2)
        sw a0, 0(t0)
        addi t2, t2, 4
        addi t0, t0, 4
        bne t0, t1, copy
        j next
clear:  sw zero, 0(t0)
        sw zero, 4(t0)
        sw zero, 8(t0)
        sw zero, 12(t0)
        addi t0, t0, 16
        bne t0, t1, clear
        j next

enter:  beqz t2, finished               // The function, and in t0 its stack.
        mv sp, t0
        li gp, GLOBAL_POINTER
        .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        lw a\number, 4 * \number(s0)
        .endr
        addi s0, s0, 32
        csrw mscratch, s0
        lla ra, returned
        li t0, 0x1800
#ifdef GUARD
        csrc mstatus, t0
        csrw mepc, t2
        mret
#else
        csrs mstatus, t0                // An interrupt handler returns to `mepc`, in machine mode.
        csrw mepc, ra
        jalr t2
#endif
returned:
        j resume                        // In user mode, that traps into the same place.

// `training_image/stubs.rs` describes their state.
stubs:  .set number, 0
        .rept STUBS
        li a0, 64 * number
        j stub
        .set number, number + 1
        .endr
stub:   li a1, STUB_STATE
        lw a2, 0(a1)
        addi a2, a2, -1
        beqz a2, returned
        sw a2, 0(a1)
        add a1, a1, a0
        lbu a2, 16(a1)                  // This stub's cursor, which its results follow.
        addi a2, a2, 1
        andi a2, a2, 63
        sb a2, 16(a1)
        add a1, a1, a2
        lbu a0, 16(a1)
        addi a0, a0, 1                  // 255 stands for -1.
        andi a0, a0, 255
        addi a0, a0, -1
        srai a1, a0, 31
nothing:
        ret

finished:
        j finished

        .balign 4
table:
