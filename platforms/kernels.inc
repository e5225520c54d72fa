/* Builds every kernel of port.h from the few instructions that a port defines as macros, so that
 * all ports time the same thing and no compiler flag can add to a timed window.
 *
 *   m_enter, m_leave        a function's first and last instructions
 *   m_begin, m_begin_chain  set the sum to zero; to the base
 *   m_finish                store the sum
 *   m_start, m_stop         read the timer; read it again and leave the difference as the result
 *   m_now                   leave the timer as the result
 *   m_next_line             step to the next offset's address
 *   m_loop LABEL            count down, and branch unless at zero
 *   m_wait                  hold later instructions until earlier ones have finished
 *   m_drain                 make m_wait also wait until earlier stores are visible to all
 *   op_...                  the operations, as port.h describes them
 */

.macro function name
    .text
    .p2align 6
    .globl \name
    .hidden \name
    .type \name, %function
\name:
    m_enter
.endm

.macro end_function name
    m_leave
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

/* `each` follows every operation; `last` follows the loop. */
.macro kernel name, begin, open, before, times, operation, each, apart, last, close
    function \name
    \begin
    \open
.Lloop_\name:
    \before
    .rept \times
    \operation
    .endr
    \each
    \apart
    m_loop .Lloop_\name
    \last
    \close
    m_finish
    end_function \name
.endm

.macro line_kernel set, name, operation, each=nothing
    kernel \set\()_timed_\name, m_begin, open_window, m_next_line, 1, \operation, \each, m_wait, nothing, close_window
    kernel \set\()_bare_\name, m_begin, nothing, m_next_line, 1, \operation, \each, nothing, nothing, nothing
.endm

.macro chain_kernel set, name, operation, times=16
    kernel \set\()_timed_\name, m_begin_chain, open_window, nothing, \times, \operation, nothing, nothing, nothing, close_window
    kernel \set\()_bare_\name, m_begin_chain, nothing, nothing, \times, \operation, nothing, nothing, nothing, nothing
.endm

/* A port with several forms of its atomics or flush makes one set for each, and names the macros
 * that differ FORM_cas and so on. */
.macro kernel_set set, atomics=op, flush=op_flush
    line_kernel \set, load, op_load
    line_kernel \set, load_lfence, op_load, op_load_fence
    line_kernel \set, load_mfence, op_load, op_full_fence
    line_kernel \set, store, op_store, m_drain
    line_kernel \set, store_buffered, op_store
    line_kernel \set, store_sfence, op_store, op_store_fence
    line_kernel \set, store_mfence, op_store, op_full_fence
    line_kernel \set, store_double, op_store, op_store_beyond
    line_kernel \set, cas, \atomics\()_cas
    line_kernel \set, fai, \atomics\()_fai
    line_kernel \set, tas, \atomics\()_tas
    line_kernel \set, swap, \atomics\()_swap
    /* Untimed flushes overlap: one fence waits for them all. */
    kernel \set\()_timed_flush, m_begin, open_window, m_next_line, 1, \flush, op_flush_fence, m_wait, nothing, close_window
    kernel \set\()_bare_flush, m_begin, nothing, m_next_line, 1, \flush, nothing, nothing, op_flush_fence, nothing
    chain_kernel \set, chase, op_chase
    chain_kernel \set, cycles, op_cycles
    chain_kernel \set, lfence, op_load_fence
    chain_kernel \set, sfence, op_store_fence
    chain_kernel \set, mfence, op_full_fence
    chain_kernel \set, pause, op_pause
    chain_kernel \set, nop, op_nop
    chain_kernel \set, empty, nothing
    chain_kernel \set, volley_cas, \atomics\()_volley_cas, 1
    chain_kernel \set, volley_store, op_volley_store, 1
.endm

function port_ticks
    m_wait
    m_now
    m_wait
end_function port_ticks

function port_wait
    m_wait
end_function port_wait

function port_relax
    op_pause
end_function port_relax

.section .note.GNU-stack, "", %progbits
