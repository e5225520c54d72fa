/* Builds every kernel of port.h from the few instructions that a port defines as macros, so that
 * all ports time the same thing and no compiler flag can add to a timed window.
 *
 *   m_enter, m_leave WIDTH  a function's first and last instructions
 *   m_begin, m_begin_chain  set the sum to zero; to the base
 *   m_finish                store the sum
 *   m_start, m_stop         read the timer; read it again and leave the difference as the result
 *   m_now                   leave the timer as the result
 *   m_next_line             step to the next offset's address
 *   m_loop LABEL            count down, and branch unless at zero
 *   m_wait                  hold later instructions until earlier ones have finished
 *   m_drain                 make m_wait also wait until earlier stores are visible to all
 *   m_flush_fence           the same for flushes and write-backs
 *   m_sized MACRO, WIDTH    call MACRO with the width, and whatever spells that width in this port
 *   op_NAME                 an operation, which "provides NAME, WIDTHS" announces
 */

.macro provides name, widths=4
    .set .L\name\()_widths, \widths
.endm

.macro function name, width=4
    .text
    .p2align 6
    .globl \name
    .hidden \name
    .type \name, %function
\name:
    m_enter \width
.endm

.macro end_function name, width=4
    m_leave \width
    .size \name, . - \name
.endm

.macro nothing
.endm

.macro open_window
    m_drain
    m_wait
    m_start
    m_wait
.endm

.macro close_window
    m_wait
    m_stop
    m_wait
.endm

/* `each` and `apart` follow every operation; `last` follows the loop. */
.macro line_function name, width, open, operation, each, apart, last, close
    function \name, \width
    m_begin
    \open
.Lloop_\name:
    m_next_line
    m_sized \operation, \width
    \each
    \apart
    m_loop .Lloop_\name
    \last
    \close
    m_finish
    end_function \name, \width
.endm

/* Untimed flushes overlap: one fence waits for them all. */
.macro line_kernel set, name, width, operation, finish
    line_function \set\()_timed_\name\()_\width, \width, open_window, \operation, \finish, m_wait, nothing, close_window
    line_function \set\()_plain_\name\()_\width, \width, nothing, \operation, nothing, nothing, nothing, nothing
    .ifc \finish, m_flush_fence
    line_function \set\()_bare_\name\()_\width, \width, nothing, \operation, nothing, nothing, \finish, nothing
    .else
    line_function \set\()_bare_\name\()_\width, \width, nothing, \operation, \finish, nothing, nothing, nothing
    .endif
.endm

.macro line_kernel_if_provided set, name, width, provided, operation, finish
    .ifdef .L\provided\()_widths
    .if .L\provided\()_widths & \width
    line_kernel \set, \name, \width, \operation, \finish
    .endif
    .endif
.endm

.macro line_kernels set, name, provided, operation, finish
    line_kernel_if_provided \set, \name, 1, \provided, \operation, \finish
    line_kernel_if_provided \set, \name, 2, \provided, \operation, \finish
    line_kernel_if_provided \set, \name, 4, \provided, \operation, \finish
    line_kernel_if_provided \set, \name, 8, \provided, \operation, \finish
    line_kernel_if_provided \set, \name, 16, \provided, \operation, \finish
.endm

.macro op_store_double spelling:vararg
    op_store \spelling
    op_store_beyond \spelling
.endm

.macro chain_function name, open, times, operation, close
    function \name
    m_begin_chain
    \open
.Lloop_\name:
    .rept \times
    \operation
    .endr
    m_loop .Lloop_\name
    \close
    m_finish
    end_function \name
.endm

.macro chain_kernel set, name, operation
    chain_function \set\()_timed_\name\()_4, open_window, 16, \operation, close_window
    chain_function \set\()_bare_\name\()_4, nothing, 16, \operation, nothing
    chain_function \set\()_plain_\name\()_4, nothing, 1, \operation, nothing
.endm

/* A port with several forms of its atomics or its flush makes one set for each. */
.macro kernel_set set
#define OPERATION(NAME, name, words, access, effect, widths, baseline, finish) \
    line_kernels \set, name, name, op_##name, finish
#include "operations.def"
    line_kernels \set, load_lfence, load, op_load, op_load_fence
    line_kernels \set, load_mfence, load, op_load, op_full_fence
    line_kernels \set, store_buffered, store, op_store, nothing
    line_kernels \set, store_sfence, store, op_store, op_store_fence
    line_kernels \set, store_mfence, store, op_store, op_full_fence
    line_kernels \set, store_double, store, op_store_double, nothing
    chain_kernel \set, chase, op_chase
    chain_kernel \set, cycles, op_cycles
    chain_kernel \set, lfence, op_load_fence
    chain_kernel \set, sfence, op_store_fence
    chain_kernel \set, mfence, op_full_fence
    chain_kernel \set, pause, op_pause
    chain_kernel \set, nop, op_nop
    chain_kernel \set, empty, nothing
.endm

.macro port_functions
    function port_ticks
    m_wait
    m_now
    m_wait
    end_function port_ticks

    function port_wait
    m_wait
    end_function port_wait

    function port_drain
    m_drain
    end_function port_drain

    function port_relax
    op_pause
    end_function port_relax

    .section .note.GNU-stack, "", %progbits
.endm
