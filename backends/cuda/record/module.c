/* The module of `exectime record` for CUDA. The driver loads it during cuInit. */
#include "backends/common/record/recorder.h"
#include "backends/cuda/record/queue.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/fork.h"

/* What a program that crashes loses, at most, of the kernels that had finished. */
#define COLLECT_EVERY_NS (20 * XT_MILLISECOND)

static xt_mutex collecting = XT_MUTEX_INIT;
static bool ended;
static bool attached;
static unsigned attached_fork_count;

static void *collect_until_exit(void *unused)
{
    for (bool going = true; going;) {
        nanosleep(&(struct timespec){.tv_nsec = COLLECT_EVERY_NS}, NULL);
        xt_mutex_lock(&collecting);
        going = !ended;
        if (going && record_cuda_is_waiting()) {
            xt_cuda_collect();
            record_cuda_send_finished();
        }
        xt_mutex_unlock(&collecting);
    }
    return unused;
}

static void collect_at_exit(void)
{
    /* A forked child has its parent's launches, and no CUDA. */
    if (xt_fork_count() != attached_fork_count)
        return;
    xt_mutex_lock(&collecting);
    ended = true;
    xt_cuda_collect_for_good();
    record_cuda_send_finished();
    xt_mutex_unlock(&collecting);
}

RECORD_EXPORT int InitializeInjection(void);

/* It never reports failure, which could fail the program's cuInit. */
int InitializeInjection(void)
{
    if (attached || !record_connect())
        return 1;
    attached = true;
    attached_fork_count = xt_fork_count();
    xt_cuda_failure failure;
    if (!xt_cuda_load(&failure) || !xt_cuda_attach(&record_cuda_client, &failure)) {
        record_note(RECORD_CANNOT_SEE, 1, failure.text);
        return 1;
    }
    record_note(RECORD_SAW_DEVICE, 1, "CUDA was started, but no kernel finished on it");
    xt_thread_start(NULL, collect_until_exit, NULL);
    atexit(collect_at_exit);
    return 1;
}
