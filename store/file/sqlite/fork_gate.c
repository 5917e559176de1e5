#include "store/file/sqlite/fork_gate.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/fork.h"

static xt_mutex door = XT_MUTEX_INIT;
static atomic_uint threads_inside;
static _Thread_local unsigned depth;

static void close_door(void *unused)
{
    (void)unused;
    xt_mutex_lock(&door);
    while (atomic_load(&threads_inside) > (depth > 0))
        xt_sleep_ns(100 * XT_MICROSECOND);
}

static void open_door(void *unused)
{
    (void)unused;
    xt_mutex_unlock(&door);
}

__attribute__((constructor)) static void guard_door(void)
{
    static xt_fork_guard guard = {.rank = XT_RANK_FILES, .lock = close_door, .unlock = open_door};
    xt_fork_guard_add(&guard);
}

void xt_fork_gate_enter(void)
{
    if (depth++)
        return;
    xt_mutex_lock(&door);
    atomic_fetch_add(&threads_inside, 1);
    xt_mutex_unlock(&door);
}

void xt_fork_gate_leave(void)
{
    if (!--depth)
        atomic_fetch_sub(&threads_inside, 1);
}
