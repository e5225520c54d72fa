/* rdi base, rsi offsets, r10 count, ecx value, r8 expected, r9 where the sum goes,
 * r11 sum, rdx the line, xmm0 the first clock reading. */

#include <cet.h>

.macro m_enter
    _CET_ENDBR
.endm
.macro m_leave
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

.macro op_load
    mov (%rdx), %eax
    add %rax, %r11
.endm
.macro op_store
    mov %ecx, (%rdx)
.endm
.macro op_store_beyond
    mov %ecx, (%rdx,%r8)
.endm
.macro op_cas
    mov %r8d, %eax
    lock cmpxchg %ecx, (%rdx)
    add %rax, %r11
.endm
.macro op_fai
    mov $1, %eax
    lock xadd %eax, (%rdx)
    add %rax, %r11
.endm
.macro op_tas
    mov $0xFF, %eax
    xchg %al, (%rdx)
    add %rax, %r11
.endm
.macro op_swap
    mov %ecx, %eax
    xchg %eax, (%rdx)
    add %rax, %r11
.endm
.macro op_flush
    clflush (%rdx)
.endm
.macro op_flush_unordered
    clflushopt (%rdx)
.endm
.macro op_flush_fence
    mfence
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
.macro op_volley_cas
    lea 1(%r8), %ecx
1:  mov %r8d, %eax
    lock cmpxchg %ecx, (%rdi)
    jne 1b
    add $2, %r8d
.endm
.macro op_volley_store
    lea 1(%r8), %ecx
1:  cmp %r8d, (%rdi)
    jne 1b
    mov %ecx, (%rdi)
    add $2, %r8d
.endm

#include "kernels.inc"

kernel_set with_clflush
kernel_set with_clflushopt, op, op_flush_unordered
