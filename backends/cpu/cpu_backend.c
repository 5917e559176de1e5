/* The backend for ops that finish before they return, timed by the steady clock. */
#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/processor_name.h"

#include <exectime/backend.h>

#include <stdlib.h>

typedef struct cpu_timer {
    int64_t start_ns;
    int64_t stop_ns;
} cpu_timer;

static exectime_status *create_timer(void *user, void **timer)
{
    (void)user;
    *timer = xt_calloc_lines(sizeof(cpu_timer));
    return *timer ? NULL : xt_no_memory();
}

static void start_timer(void *timer)
{
    ((cpu_timer *)timer)->start_ns = xt_now_ns();
}

static void stop_timer(void *timer)
{
    ((cpu_timer *)timer)->stop_ns = xt_now_ns();
}

static exectime_status *poll_timer(void *timer, bool *done, int64_t *ns)
{
    const cpu_timer *stopped = timer;
    *done = true;
    *ns = stopped->stop_ns - stopped->start_ns;
    return NULL;
}

static const exectime_timer_vtable steady_clock_timer = {
    .struct_size = sizeof steady_clock_timer,
    .on_host = true,
    .create = create_timer,
    .destroy = free,
    .start = start_timer,
    .stop = stop_timer,
    .poll = poll_timer,
};

exectime_status *exectime_cpu_backend_new(const char *id, exectime_backend **backend)
{
    exectime_backend_options options = {
        .struct_size = sizeof options,
        .id = id ? id : "cpu",
        .device = xt_this_processor()->name,
        .timer = &steady_clock_timer,
    };
    return exectime_backend_new(&options, backend);
}
