/* rdi base, rsi offsets, r10 count, ecx value, r8 expected, r9 where the sum goes,
 * r11 sum, rdx the line, xmm0 the first clock reading. */

#include <cet.h>

#include "kernels.inc"

.macro m_enter width
    _CET_ENDBR
    /* cmpxchg16b writes rcx:rbx, and its address is kept in rbp. */
    .if \width == 16
    push %rbx
    push %rbp
    mov %rcx, %rbx
    xor %ecx, %ecx
    .endif
.endm
.macro m_leave width
    .if \width == 16
    pop %rbp
    pop %rbx
    .endif
    ret
.endm
.macro m_begin
    mov %rdx, %r10
    xor %r11d, %r11d
.endm
.macro m_begin_chain
    mov %rdx, %r10
    mov %rdi, %r11
.endm
.macro m_finish
    mov %r11, (%r9)
.endm
.macro m_now
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
.endm
.macro m_start
    m_now
    movq %rax, %xmm0
.endm
.macro m_stop
    m_now
    movq %xmm0, %rdx
    sub %rdx, %rax
.endm
.macro m_next_line
    mov (%rsi), %edx
    add $4, %rsi
    add %rdi, %rdx
.endm
.macro m_loop label
    dec %r10
    jnz \label
.endm
/* On AMD this holds dispatch only with a bit that Linux and hypervisors have set since 2018. */
.macro m_wait
    lfence
.endm
/* A locked add in the red zone. mfence is slower, and hides more of the miss behind itself. */
.macro m_drain
    lock addl $0, -64(%rsp)
.endm
.macro m_flush_fence
    mfence
.endm
/* `read` receives what an operation reads, and `value` holds what it writes. */
.macro m_sized operation, width
    .if \width == 1
    \operation \width, %al, %cl
    .elseif \width == 2
    \operation \width, %ax, %cx
    .elseif \width == 4
    \operation \width, %eax, %ecx
    .else
    \operation \width, %rax, %rcx
    .endif
.endm

provides load, 1+2+4+8
.macro op_load width, read, value
    .if \width == 1
    movzbl (%rdx), %eax
    .elseif \width == 2
    movzwl (%rdx), %eax
    .else
    mov (%rdx), \read
    .endif
    add %rax, %r11
.endm
provides store, 1+2+4+8
.macro op_store width, read, value
    mov \value, (%rdx)
.endm
.macro op_store_beyond width, read, value
    mov \value, (%rdx,%r8)
.endm
provides cas, 1+2+4+8+16
.macro op_cas width, read, value
    mov %r8, %rax
    .if \width == 16
    mov %rdx, %rbp
    xor %edx, %edx
    lock cmpxchg16b (%rbp)
    .else
    lock cmpxchg \value, (%rdx)
    .endif
    add %rax, %r11
.endm
provides fai, 1+2+4+8
.macro op_fai width, read, value
    mov %rcx, %rax
    lock xadd \read, (%rdx)
    add %rax, %r11
.endm
provides tas, 1+2+4+8
.macro op_tas width, read, value
    mov $0xFF, %eax
    xchg \read, (%rdx)
    add %rax, %r11
.endm
provides swap, 1+2+4+8
.macro op_swap width, read, value
    mov %rcx, %rax
    xchg \read, (%rdx)
    add %rax, %r11
.endm
provides flush
.macro op_flush spelling:vararg
    .if .Luses_clflushopt
    clflushopt (%rdx)
    .else
    clflush (%rdx)
    .endif
.endm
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
    prefetcht0 (%rdx)
.endm
provides prefetchw
.macro op_prefetchw spelling:vararg
    prefetchw (%rdx)
.endm
provides store_nt, 4+8
.macro op_store_nt width, read, value
    movnti \value, (%rdx)
    sfence
.endm
provides writeback
.macro op_writeback spelling:vararg
    clwb (%rdx)
.endm
provides demote
.macro op_demote spelling:vararg
    cldemote (%rdx)
.endm

.macro op_load_fence
    lfence
.endm
.macro op_store_fence
    sfence
.endm
.macro op_full_fence
    mfence
.endm
.macro op_pause
    pause
.endm
.macro op_nop
    nop
.endm
.macro op_chase
    mov (%r11), %r11
.endm
/* Three cycles on every Core, Atom and Zen; the 64-bit form takes longer on Atom. */
.macro op_cycles
    imul %r11d, %r11d
.endm

.set .Luses_clflushopt, 0
kernel_set with_clflush
.set .Luses_clflushopt, 1
kernel_set with_clflushopt
port_functions
