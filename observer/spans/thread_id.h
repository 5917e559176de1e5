/* Tells living threads apart. Each op asks twice, so where it can it saves a call. */
#ifndef XT_THREAD_ID_H
#define XT_THREAD_ID_H

#include <pthread.h>
#include <stdint.h>

/* Never 0. A new thread may get that of one that has ended. */
static inline uintptr_t xt_thread_id(void)
{
#if defined __x86_64__
    uintptr_t id;
    __asm__("mov %%fs:0, %0" : "=r"(id));
    return id;
#elif defined __aarch64__
    return (uintptr_t)__builtin_thread_pointer();
#else
    return (uintptr_t)pthread_self();
#endif
}

#endif
