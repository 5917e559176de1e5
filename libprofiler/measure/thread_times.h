/* How long the threads of this process have run, and have waited for a core. */
#ifndef XT_THREAD_TIMES_H
#define XT_THREAD_TIMES_H

#include <stdint.h>

/* What the system does not tell is 0. */
typedef struct xt_thread_times {
    int64_t cpu_ns;
    int64_t waited_ns;
} xt_thread_times;

/* The sums over all but the calling thread. A thread that ends takes its times with it. */
xt_thread_times xt_other_threads_times(void);

int64_t xt_this_thread_waited_ns(void);
int64_t xt_this_thread_cpu_ns(void);

#endif
