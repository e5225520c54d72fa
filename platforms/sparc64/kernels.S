/* %i0 base, %i1 offsets, %i2 count, %i3 value, %i4 expected, %i5 where the sum goes,
 * %l0 sum, %l1 the line, %l2 the first clock reading, %l3 to %l5 scratch. */

#include "kernels.inc"

.macro m_enter width
    save %sp, -176, %sp
.endm
.macro m_leave width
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
.macro m_flush_fence
.endm
.macro m_sized operation, width
    .if \width == 1
    \operation ldub, stb, none
    .elseif \width == 2
    \operation lduh, sth, none
    .elseif \width == 4
    \operation lduw, stw, cas
    .else
    \operation ldx, stx, casx
    .endif
.endm

provides load, 1+2+4+8
.macro op_load load, store, cas
    \load [%l1], %l3
    add %l0, %l3, %l0
.endm
provides store, 1+2+4+8
.macro op_store load, store, cas
    \store %i3, [%l1]
.endm
.macro op_store_beyond load, store, cas
    \store %i3, [%l1 + %i4]
.endm
provides cas, 4+8
.macro op_cas load, store, cas
    mov %i3, %l3
    \cas [%l1], %i4, %l3
    add %l0, %l3, %l0
.endm
/* There is no fetch-and-add. */
provides fai, 4+8
.macro op_fai load, store, cas
1:  \load [%l1], %l4
    add %l4, %i3, %l3
    \cas [%l1], %l4, %l3
    cmp %l3, %l4
    bne,pn %xcc, 1b
    nop
    add %l0, %l3, %l0
.endm
provides tas, 1
.macro op_tas spelling:vararg
    ldstub [%l1], %l3
    add %l0, %l3, %l0
.endm
provides swap, 4
.macro op_swap spelling:vararg
    mov %i3, %l3
    swap [%l1], %l3
    add %l0, %l3, %l0
.endm
/* Linux runs with total store order, so plain accesses acquire and release. */
provides load_acquire, 1+2+4+8
.macro op_load_acquire spelling:vararg
    op_load \spelling
.endm
provides store_release, 1+2+4+8
.macro op_store_release spelling:vararg
    op_store \spelling
.endm
provides prefetch
.macro op_prefetch spelling:vararg
    prefetch [%l1], 0
.endm
provides prefetchw
.macro op_prefetchw spelling:vararg
    prefetch [%l1], 2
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

kernel_set with_cas
port_functions
