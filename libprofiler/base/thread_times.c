#include "libprofiler/base/thread_times.h"

#include "libprofiler/base/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) ? 0 : time.tv_sec * XT_SECOND + time.tv_nsec;
}

int64_t xt_process_cpu_ns(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t xt_thread_cpu_ns(long thread)
{
    /* Linux's number for a thread's own clock. */
    return read_clock(thread ? (clockid_t)(~(unsigned)thread << 3 | 6) : CLOCK_THREAD_CPUTIME_ID);
}

int64_t xt_thread_waited_ns(long thread)
{
    char text[80] = "/proc/thread-self/schedstat";
    if (thread)
        snprintf(text, sizeof text, "/proc/self/task/%ld/schedstat", thread);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    /* A kernel that keeps no such counts gives 0 for the time on a core too. */
    char *second;
    return strtoll(text, &second, 10) > 0 ? strtoll(second, NULL, 10) : -1;
}

long xt_next_thread(DIR **threads)
{
    if (!*threads && !(*threads = opendir("/proc/self/task")))
        return 0;
    for (const struct dirent *entry; (entry = readdir(*threads));)
        if (entry->d_name[0] != '.')
            return strtol(entry->d_name, NULL, 10);
    closedir(*threads);
    return 0;
}

xt_thread_times xt_other_threads_times(void)
{
    xt_thread_times sum = {0};
    DIR *threads = NULL;
    for (long own = syscall(SYS_gettid), thread; (thread = xt_next_thread(&threads));) {
        if (thread == own)
            continue;
        int64_t waited_ns = xt_thread_waited_ns(thread);
        sum.cpu_ns += xt_thread_cpu_ns(thread);
        sum.waited_ns += waited_ns > 0 ? waited_ns : 0;
    }
    return sum;
}
