/* r3 base, r4 offsets, r5 count, r6 value, r7 expected, r8 where the sum goes,
 * r9 sum, r10 the line, r11 the first clock reading, r0 and r12 scratch. */

.abiversion 2
.machine power8

#include "kernels.inc"

.macro m_enter width
    .endm
.macro m_leave width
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
.macro m_flush_fence
    sync
.endm
/* `s` stands for the width in an instruction's name. */
.macro m_sized operation, width
    .if \width == 1
    \operation \width, b, lbz
    .elseif \width == 2
    \operation \width, h, lhz
    .elseif \width == 4
    \operation \width, w, lwz
    .else
    \operation \width, d, ld
    .endif
.endm

provides load, 1+2+4+8
.macro op_load width, s, load
    \load 12, 0(10)
    add 9, 9, 12
.endm
provides store, 1+2+4+8
.macro op_store width, s, load
    st\s 6, 0(10)
.endm
.macro op_store_beyond width, s, load
    st\s\()x 6, 10, 7
.endm
/* lwsync before and isync after make the atomics acquire and release, as a lock needs them. */
provides cas, 1+2+4+8
.macro op_cas width, s, load
    lwsync
    1:  l\s\()arx 12, 0, 10
    cmpd 12, 7
    bne 2f
    st\s\()cx. 6, 0, 10
    bne 1b
2:  isync
    add 9, 9, 12
.endm
provides fai, 1+2+4+8
.macro op_fai width, s, load
    lwsync
1:  l\s\()arx 12, 0, 10
    add 0, 12, 6
    st\s\()cx. 0, 0, 10
    bne 1b
    isync
    add 9, 9, 12
.endm
.macro exchange written, s
    lwsync
1:  l\s\()arx 12, 0, 10
    st\s\()cx. \written, 0, 10
    bne 1b
    isync
    add 9, 9, 12
.endm
provides tas, 1+2+4+8
.macro op_tas width, s, load
    li 0, 0xFF
    exchange 0, \s
.endm
provides swap, 1+2+4+8
.macro op_swap width, s, load
    exchange 6, \s
.endm
provides flush
.macro op_flush spelling:vararg
    dcbf 0, 10
.endm
provides load_acquire, 1+2+4+8
.macro op_load_acquire spelling:vararg
    op_load \spelling
    lwsync
.endm
provides store_release, 1+2+4+8
.macro op_store_release spelling:vararg
    lwsync
    op_store \spelling
.endm
provides prefetch
.macro op_prefetch spelling:vararg
    dcbt 0, 10
.endm
provides prefetchw
.macro op_prefetchw spelling:vararg
    dcbtst 0, 10
.endm
provides writeback
.macro op_writeback spelling:vararg
    dcbst 0, 10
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

kernel_set with_reservations
port_functions
