/* a0 base, a1 offsets, a2 count, a3 value, a4 expected, a5 where the sum goes,
 * t0 sum, t1 the line, t2 the first clock reading, t3 to t5 scratch. */

.macro m_enter
.endm
.macro m_leave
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

/* Word atomics extend the sign of what they read. */
.macro add_word_read
    slli t3, t3, 32
    srli t3, t3, 32
    add t0, t0, t3
.endm
.macro op_load
    lwu t3, 0(t1)
    add t0, t0, t3
.endm
.macro op_store
    sw a3, 0(t1)
.endm
.macro op_store_beyond
    add t3, t1, a4
    sw a3, 0(t3)
.endm
.macro op_cas
    sext.w t5, a4
1:  lr.w.aq t3, (t1)
    bne t3, t5, 2f
    sc.w.rl t4, a3, (t1)
    bnez t4, 1b
2:  add_word_read
.endm
.macro op_fai
    li t4, 1
    amoadd.w.aqrl t3, t4, (t1)
    add_word_read
.endm
/* There is no byte atomic without Zabha, but setting bits needs none. */
.macro op_tas
    li t4, 0xFF
    amoor.w.aqrl t3, t4, (t1)
    and t3, t3, t4
    add t0, t0, t3
.endm
.macro op_swap
    amoswap.w.aqrl t3, a3, (t1)
    add_word_read
.endm
/* cbo.flush (t1) and pause, which older assemblers do not know. */
.macro op_flush
    .insn i 0x0F, 2, x0, t1, 2
.endm
.macro op_pause
    .insn i 0x0F, 0, x0, x0, 0x10
.endm
.macro op_flush_fence
    fence iorw, iorw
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
.macro op_nop
    nop
.endm
.macro op_chase
    ld t0, 0(t0)
.endm
.macro op_cycles
    add t0, t0, a5
.endm
.macro op_volley_cas
    addiw t5, a4, 1
1:  lr.w.aq t3, (a0)
    bne t3, a4, 1b
    sc.w.rl t4, t5, (a0)
    bnez t4, 1b
    addiw a4, a4, 2
.endm
.macro op_volley_store
    addiw t5, a4, 1
1:  lw t3, 0(a0)
    bne t3, a4, 1b
    sw t5, 0(a0)
    addiw a4, a4, 2
.endm

#include "kernels.inc"

kernel_set with_amo
