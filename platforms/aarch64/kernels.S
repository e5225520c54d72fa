/* x0 base, x1 offsets, x2 count, w3 value, x4 expected, x5 where the sum goes,
 * x6 sum, x7 the line, x8 the first clock reading, x9 to x13 scratch. */

.arch armv8-a+lse

#include "kernels.inc"

.macro m_enter width
    hint 34 /* bti c; a no-op before Armv8.5 */
.endm
.macro m_leave width
    ret
.endm
.macro m_begin
    mov x6, xzr
.endm
.macro m_begin_chain
    mov x6, x0
.endm
.macro m_finish
    str x6, [x5]
.endm
.macro m_now
    mrs x0, cntvct_el0
.endm
.macro m_start
    mrs x8, cntvct_el0
.endm
.macro m_stop
    m_now
    sub x0, x0, x8
.endm
.macro m_next_line
    ldr w7, [x1], 4
    add x7, x0, x7
.endm
.macro m_loop label
    subs x2, x2, 1
    b.ne \label
.endm
/* isb alone does not wait for memory, and dmb only orders. */
.macro m_wait
    dsb ishld
    isb
.endm
.macro m_drain
    dsb ish
.endm
.macro m_flush_fence
    dsb sy
.endm
/* `r` starts a register's name, and `s` ends an instruction's. */
.macro m_sized operation, width
    .if \width == 1
    \operation \width, w, b
    .elseif \width == 2
    \operation \width, w, h
    .elseif \width == 4
    \operation \width, w
    .else
    \operation \width, x
    .endif
.endm

provides load, 1+2+4+8
.macro op_load width, r, s
    ldr\s \r\()9, [x7]
    add x6, x6, x9
.endm
provides store, 1+2+4+8
.macro op_store width, r, s
    str\s \r\()3, [x7]
.endm
.macro op_store_beyond width, r, s
    str\s \r\()3, [x7, x4]
.endm
.macro cas_pair
    .if .Luses_lse
    mov x10, x4
    mov x11, xzr
    mov x12, x3
    mov x13, xzr
    caspal x10, x11, x12, x13, [x7]
    .else
1:  ldaxp x10, x11, [x7]
    cmp x10, x4
    b.ne 2f
    cbnz x11, 2f
    stlxp w12, x3, xzr, [x7]
    cbnz w12, 1b
    .endif
2:  add x6, x6, x10
.endm
provides cas, 1+2+4+8+16
.macro op_cas width, r, s
    .if \width == 16
    cas_pair
    .elseif .Luses_lse
    mov x9, x4
    casal\s \r\()9, \r\()3, [x7]
    add x6, x6, x9
    .else
1:  ldaxr\s \r\()9, [x7]
    cmp x9, x4
    b.ne 2f
    stlxr\s w11, \r\()3, [x7]
    cbnz w11, 1b
2:  add x6, x6, x9
    .endif
.endm
provides fai, 1+2+4+8
.macro op_fai width, r, s
    .if .Luses_lse
    ldaddal\s \r\()3, \r\()9, [x7]
    .else
1:  ldaxr\s \r\()9, [x7]
    add x10, x9, x3
    stlxr\s w11, \r\()10, [x7]
    cbnz w11, 1b
    .endif
    add x6, x6, x9
.endm
.macro exchange written, read, s
    .if .Luses_lse
    swpal\s \written, \read, [x7]
    .else
1:  ldaxr\s \read, [x7]
    stlxr\s w11, \written, [x7]
    cbnz w11, 1b
    .endif
    add x6, x6, x9
.endm
provides tas, 1+2+4+8
.macro op_tas width, r, s
    mov w10, 0xFF
    exchange \r\()10, \r\()9, \s
.endm
provides swap, 1+2+4+8
.macro op_swap width, r, s
    exchange \r\()3, \r\()9, \s
.endm
provides flush
.macro op_flush spelling:vararg
    dc civac, x7
.endm
provides load_acquire, 1+2+4+8
.macro op_load_acquire width, r, s
    ldar\s \r\()9, [x7]
    add x6, x6, x9
.endm
provides store_release, 1+2+4+8
.macro op_store_release width, r, s
    stlr\s \r\()3, [x7]
.endm
provides prefetch
.macro op_prefetch spelling:vararg
    prfm pldl1keep, [x7]
.endm
provides prefetchw
.macro op_prefetchw spelling:vararg
    prfm pstl1keep, [x7]
.endm
/* It has only a form for pairs, so the next word is cleared. */
provides store_nt, 4+8
.macro op_store_nt width, r, s
    stnp \r\()3, \r\()zr, [x7]
.endm
provides writeback
.macro op_writeback spelling:vararg
    dc cvac, x7
.endm

.macro op_load_fence
    dmb ishld
.endm
.macro op_store_fence
    dmb ishst
.endm
.macro op_full_fence
    dmb ish
.endm
.macro op_pause
    yield
.endm
.macro op_nop
    nop
.endm
.macro op_chase
    ldr x6, [x6]
.endm
/* One cycle on every core, where a multiply takes from two to five. */
.macro op_cycles
    add x6, x6, x5
.endm

.set .Luses_lse, 1
kernel_set with_lse
.set .Luses_lse, 0
kernel_set with_llsc
port_functions

/* Without this note, one file would turn branch protection off for the whole program. */
.section .note.gnu.property, "a"
.p2align 3
.long 4, 16, 5
.asciz "GNU"
.long 0xC0000000, 4, 3, 0
