#include "libprofiler/measure/steady_timer.h"

#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

typedef struct steady_timer {
    int64_t start_ns;
    int64_t stop_ns;
} steady_timer;

static exectime_status *create_timer(void *user, void **timer)
{
    (void)user;
    *timer = xt_calloc_lines(sizeof(steady_timer));
    return *timer ? NULL : xt_no_memory();
}

static void start_timer(void *timer)
{
    ((steady_timer *)timer)->start_ns = xt_now_ns();
}

static void stop_timer(void *timer)
{
    ((steady_timer *)timer)->stop_ns = xt_now_ns();
}

static exectime_status *poll_timer(void *timer, bool *done, int64_t *ns)
{
    const steady_timer *stopped = timer;
    *done = true;
    *ns = stopped->stop_ns - stopped->start_ns;
    return NULL;
}

const exectime_timer_vtable xt_steady_timer = {
    .struct_size = sizeof xt_steady_timer,
    .on_host = true,
    .create = create_timer,
    .destroy = free,
    .start = start_timer,
    .stop = stop_timer,
    .poll = poll_timer,
};
