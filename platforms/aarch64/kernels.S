/* x0 base, x1 offsets, x2 count, w3 value, x4 expected, x5 where the sum goes,
 * x6 sum, x7 the line, x8 the first clock reading, x9 to x11 scratch. */

.arch armv8-a+lse

.macro m_enter
    hint 34 /* bti c; a no-op before Armv8.5 */
.endm
.macro m_leave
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

.macro op_load
    ldr w9, [x7]
    add x6, x6, x9
.endm
.macro op_store
    str w3, [x7]
.endm
.macro op_store_beyond
    str w3, [x7, x4]
.endm

.macro lse_cas
    mov w9, w4
    casal w9, w3, [x7]
    add x6, x6, x9
.endm
.macro lse_fai
    mov w10, 1
    ldaddal w10, w9, [x7]
    add x6, x6, x9
.endm
.macro lse_tas
    mov w10, 0xFF
    swpalb w10, w9, [x7]
    add x6, x6, x9
.endm
.macro lse_swap
    swpal w3, w9, [x7]
    add x6, x6, x9
.endm
.macro lse_volley_cas
    add w10, w4, 1
1:  mov w9, w4
    casal w9, w10, [x0]
    cmp w9, w4
    b.ne 1b
    add w4, w4, 2
.endm

.macro llsc_cas
1:  ldaxr w9, [x7]
    cmp w9, w4
    b.ne 2f
    stlxr w11, w3, [x7]
    cbnz w11, 1b
2:  add x6, x6, x9
.endm
.macro llsc_fai
1:  ldaxr w9, [x7]
    add w10, w9, 1
    stlxr w11, w10, [x7]
    cbnz w11, 1b
    add x6, x6, x9
.endm
.macro llsc_tas
    mov w10, 0xFF
1:  ldaxrb w9, [x7]
    stlxrb w11, w10, [x7]
    cbnz w11, 1b
    add x6, x6, x9
.endm
.macro llsc_swap
1:  ldaxr w9, [x7]
    stlxr w11, w3, [x7]
    cbnz w11, 1b
    add x6, x6, x9
.endm
.macro llsc_volley_cas
    add w10, w4, 1
1:  ldaxr w9, [x0]
    cmp w9, w4
    b.ne 1b
    stlxr w11, w10, [x0]
    cbnz w11, 1b
    add w4, w4, 2
.endm

.macro op_flush
    dc civac, x7
.endm
.macro op_flush_fence
    dsb sy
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
.macro op_volley_store
    add w10, w4, 1
1:  ldr w9, [x0]
    cmp w9, w4
    b.ne 1b
    str w10, [x0]
    add w4, w4, 2
.endm

#include "kernels.inc"

kernel_set with_lse, lse
kernel_set with_llsc, llsc

/* Without this note, one file would turn branch protection off for the whole program. */
.section .note.gnu.property, "a"
.p2align 3
.long 4, 16, 5
.asciz "GNU"
.long 0xC0000000, 4, 3, 0
