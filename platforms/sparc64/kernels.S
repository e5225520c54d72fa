/* %i0 base, %i1 offsets, %i2 count, %i3 value, %i4 expected, %i5 where the sum goes,
 * %l0 sum, %l1 the line, %l2 the first clock reading, %l3 to %l5 scratch. */

.macro m_enter
    save %sp, -176, %sp
.endm
.macro m_leave
    ret
    restore
.endm
.macro m_begin
    clr %l0
.endm
.macro m_begin_chain
    mov %i0, %l0
.endm
.macro m_finish
    stx %l0, [%i5]
.endm
/* %stick runs at a constant rate. Its top bit is a flag, which cancels in a difference. */
.macro m_now
    rd %asr24, %i0
    sllx %i0, 1, %i0
    srlx %i0, 1, %i0
.endm
.macro m_start
    rd %asr24, %l2
.endm
.macro m_stop
    rd %asr24, %i0
    sub %i0, %l2, %i0
.endm
.macro m_next_line
    lduw [%i1], %l1
    add %i1, 4, %i1
    add %l1, %i0, %l1
.endm
.macro m_loop label
    subcc %i2, 1, %i2
    bne,pt %xcc, \label
    nop
.endm
/* Sync is the one barrier that holds back instructions. It also waits for stores, so a store with
 * no fence cannot be timed as merely buffered here. */
.macro m_wait
    membar #Sync
.endm
.macro m_drain
    membar #StoreLoad
.endm

.macro op_load
    lduw [%l1], %l3
    add %l0, %l3, %l0
.endm
.macro op_store
    stw %i3, [%l1]
.endm
.macro op_store_beyond
    stw %i3, [%l1 + %i4]
.endm
.macro op_cas
    mov %i3, %l3
    cas [%l1], %i4, %l3
    add %l0, %l3, %l0
.endm
/* There is no fetch-and-add. */
.macro op_fai
1:  lduw [%l1], %l4
    add %l4, 1, %l3
    cas [%l1], %l4, %l3
    cmp %l3, %l4
    bne,pn %icc, 1b
    nop
    add %l0, %l3, %l0
.endm
.macro op_tas
    ldstub [%l1], %l3
    add %l0, %l3, %l0
.endm
.macro op_swap
    mov %i3, %l3
    swap [%l1], %l3
    add %l0, %l3, %l0
.endm
/* User mode has no data flush. The port says so, and a call must not pass for one. */
.macro op_flush
    illtrap 0
.endm
.macro op_flush_fence
.endm
.macro op_load_fence
    membar #LoadLoad
.endm
.macro op_store_fence
    membar #StoreStore
.endm
.macro op_full_fence
    membar #StoreLoad
.endm
/* A slow instruction, during which the core's other threads run. */
.macro op_pause
    rd %ccr, %g0
.endm
.macro op_nop
    nop
.endm
.macro op_chase
    ldx [%l0], %l0
.endm
.macro op_cycles
    add %l0, %i5, %l0
.endm
.macro op_volley_cas
1:  add %i4, 1, %l3
    cas [%i0], %i4, %l3
    cmp %l3, %i4
    bne,pn %icc, 1b
    nop
    add %i4, 2, %i4
.endm
.macro op_volley_store
    add %i4, 1, %l4
1:  lduw [%i0], %l3
    cmp %l3, %i4
    bne,pn %icc, 1b
    nop
    stw %l4, [%i0]
    add %i4, 2, %i4
.endm

#include "kernels.inc"

kernel_set with_cas
