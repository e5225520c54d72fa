/* a0 base, a1 offsets, a2 count, a3 value, a4 expected, a5 where the sum goes,
 * t0 sum, t1 the line, t2 the first clock reading, t3 to t5 scratch. */

#include "kernels.inc"

.macro m_enter width
.endm
.macro m_leave width
    ret
.endm
.macro m_begin
    li t0, 0
.endm
.macro m_begin_chain
    mv t0, a0
.endm
.macro m_finish
    sd t0, 0(a5)
.endm
.macro m_now
    rdtime a0
.endm
.macro m_start
    rdtime t2
.endm
.macro m_stop
    m_now
    sub a0, a0, t2
.endm
.macro m_next_line
    lwu t1, 0(a1)
    addi a1, a1, 4
    add t1, t1, a0
.endm
.macro m_loop label
    addi a2, a2, -1
    bnez a2, \label
.endm
/* A counter read is device input, so a fence on memory alone would not order it. */
.macro m_wait
    fence ir, iorw
.endm
.macro m_drain
    fence iorw, iorw
.endm
.macro m_flush_fence
    fence iorw, iorw
.endm
/* `s` stands for the width in an instruction's name. */
.macro m_sized operation, width
    .if \width == 1
    \operation \width, b, lbu
    .elseif \width == 2
    \operation \width, h, lhu
    .elseif \width == 4
    \operation \width, w, lwu
    .else
    \operation \width, d, ld
    .endif
.endm

/* Word atomics extend the sign of what they read. */
.macro clear_sign width
    .if \width == 4
    slli t3, t3, 32
    srli t3, t3, 32
    .endif
.endm
provides load, 1+2+4+8
.macro op_load width, s, load
    \load t3, 0(t1)
    add t0, t0, t3
.endm
provides store, 1+2+4+8
.macro op_store width, s, load
    s\s a3, 0(t1)
.endm
.macro op_store_beyond width, s, load
    add t3, t1, a4
    s\s a3, 0(t3)
.endm
provides cas, 4+8
.macro op_cas width, s, load
1:  lr.\s\().aq t3, (t1)
    clear_sign \width
    bne t3, a4, 2f
    sc.\s\().rl t4, a3, (t1)
    bnez t4, 1b
2:  add t0, t0, t3
.endm
provides fai, 4+8
.macro op_fai width, s, load
    amoadd.\s\().aqrl t3, a3, (t1)
    clear_sign \width
    add t0, t0, t3
.endm
/* There is no byte atomic without Zabha, but setting bits needs none. */
provides tas, 1+4+8
.macro op_tas width, s, load
    li t4, 0xFF
    .if \width == 1
    amoor.w.aqrl t3, t4, (t1)
    and t3, t3, t4
    .else
    amoswap.\s\().aqrl t3, t4, (t1)
    clear_sign \width
    .endif
    add t0, t0, t3
.endm
provides swap, 4+8
.macro op_swap width, s, load
    amoswap.\s\().aqrl t3, a3, (t1)
    clear_sign \width
    add t0, t0, t3
.endm
/* cbo.flush and cbo.clean, which older assemblers do not know. */
provides flush
.macro op_flush spelling:vararg
    .insn i 0x0F, 2, x0, t1, 2
.endm
provides writeback
.macro op_writeback spelling:vararg
    .insn i 0x0F, 2, x0, t1, 1
.endm
provides load_acquire, 1+2+4+8
.macro op_load_acquire spelling:vararg
    op_load \spelling
    fence r, rw
.endm
provides store_release, 1+2+4+8
.macro op_store_release spelling:vararg
    fence rw, w
    op_store \spelling
.endm

.macro op_load_fence
    fence r, rw
.endm
.macro op_store_fence
    fence w, w
.endm
.macro op_full_fence
    fence rw, rw
.endm
/* pause, which older assemblers do not know. */
.macro op_pause
    .insn i 0x0F, 0, x0, x0, 0x10
.endm
.macro op_nop
    nop
.endm
.macro op_chase
    ld t0, 0(t0)
.endm
.macro op_cycles
    add t0, t0, a5
.endm

kernel_set with_amo
port_functions
