/* r3 base, r4 offsets, r5 count, r6 value, r7 expected, r8 where the sum goes,
 * r9 sum, r10 the line, r11 the first clock reading, r0 and r12 scratch. */

.abiversion 2
.machine power8

.macro m_enter
.endm
.macro m_leave
    blr
.endm
.macro m_begin
    li 9, 0
.endm
.macro m_begin_chain
    mr 9, 3
.endm
.macro m_finish
    std 9, 0(8)
.endm
.macro m_now
    mfspr 3, 268
.endm
.macro m_start
    mfspr 11, 268
.endm
.macro m_stop
    m_now
    sub 3, 3, 11
.endm
.macro m_next_line
    lwz 10, 0(4)
    addi 4, 4, 4
    add 10, 10, 3
.endm
.macro m_loop label
    addic. 5, 5, -1
    bne \label
.endm
/* isync waits for a load only if something that might trap depends on it. This trap never fires. */
.macro m_wait
    tdi 0, 9, 0
    isync
.endm
.macro m_drain
    sync
.endm

.macro op_load
    lwz 12, 0(10)
    add 9, 9, 12
.endm
.macro op_store
    stw 6, 0(10)
.endm
.macro op_store_beyond
    stwx 6, 10, 7
.endm

/* lwsync before and isync after make these acquire and release, as a lock needs them. */
.macro op_cas
    lwsync
1:  lwarx 12, 0, 10
    cmpw 12, 7
    bne 2f
    stwcx. 6, 0, 10
    bne 1b
2:  isync
    add 9, 9, 12
.endm
.macro op_fai
    lwsync
1:  lwarx 12, 0, 10
    addi 0, 12, 1
    stwcx. 0, 0, 10
    bne 1b
    isync
    add 9, 9, 12
.endm
.macro op_tas
    li 0, 0xFF
    lwsync
1:  lbarx 12, 0, 10
    stbcx. 0, 0, 10
    bne 1b
    isync
    add 9, 9, 12
.endm
.macro op_swap
    lwsync
1:  lwarx 12, 0, 10
    stwcx. 6, 0, 10
    bne 1b
    isync
    add 9, 9, 12
.endm
.macro op_flush
    dcbf 0, 10
.endm
.macro op_flush_fence
    sync
.endm
.macro op_load_fence
    lwsync
.endm
.macro op_store_fence
    lwsync
.endm
.macro op_full_fence
    sync
.endm
/* Lowers the thread's priority, and restores it. */
.macro op_pause
    or 1, 1, 1
    or 2, 2, 2
.endm
.macro op_nop
    nop
.endm
.macro op_chase
    ld 9, 0(9)
.endm
/* Power10 fuses two dependent adds into one operation, but not two subtractions. */
.macro op_cycles
    subf 9, 8, 9
.endm
.macro op_volley_cas
    addi 0, 7, 1
1:  lwarx 12, 0, 3
    cmpw 12, 7
    bne 1b
    stwcx. 0, 0, 3
    bne 1b
    addi 7, 7, 2
.endm
.macro op_volley_store
    addi 0, 7, 1
1:  lwz 12, 0(3)
    cmpw 12, 7
    bne 1b
    stw 0, 0(3)
    addi 7, 7, 2
.endm

#include "kernels.inc"

kernel_set with_reservations
