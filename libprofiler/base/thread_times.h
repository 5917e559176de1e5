/* How long the threads of this process have run, and have waited for a core. */
#ifndef XT_THREAD_TIMES_H
#define XT_THREAD_TIMES_H

#include <dirent.h>
#include <stdint.h>

#define XT_THIS_THREAD 0

/* It counts a thread that is running only up to the kernel's last tick. */
int64_t xt_process_cpu_ns(void);
int64_t xt_thread_cpu_ns(long thread);

/* How long it has been ready to run and had no core. -1 if the system does not tell. */
int64_t xt_thread_waited_ns(long thread);

/* Steps through the ids of all threads, from a NULL `*threads`. Go on until it returns 0. */
long xt_next_thread(DIR **threads);

/* What the system does not tell is 0. */
typedef struct xt_thread_times {
    int64_t cpu_ns;
    int64_t waited_ns;
} xt_thread_times;

/* The sums over all but the calling thread. A thread that ends takes its times with it. */
xt_thread_times xt_other_threads_times(void);

#endif
