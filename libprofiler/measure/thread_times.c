#include "libprofiler/measure/thread_times.h"

#include "libprofiler/base/clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int64_t waited_ns(long thread)
{
    char text[80];
    snprintf(text, sizeof text, "/proc/self/task/%ld/schedstat", thread);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *second = strchr(text, ' ');
    return second ? strtoll(second, NULL, 10) : 0;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) ? 0 : time.tv_sec * XT_SECOND + time.tv_nsec;
}

xt_thread_times xt_other_threads_times(void)
{
    xt_thread_times sum = {0};
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return sum;
    long own = syscall(SYS_gettid);
    for (const struct dirent *entry; (entry = readdir(threads));) {
        long thread = strtol(entry->d_name, NULL, 10);
        if (thread && thread != own) {
            /* Linux's number for a thread's own clock. The process's clock, like schedstat, lags by
             * up to a tick for a thread that is running. */
            sum.cpu_ns += read_clock((clockid_t)(~(unsigned)thread << 3 | 6));
            sum.waited_ns += waited_ns(thread);
        }
    }
    closedir(threads);
    return sum;
}

int64_t xt_this_thread_waited_ns(void)
{
    return waited_ns(syscall(SYS_gettid));
}

int64_t xt_this_thread_cpu_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}
