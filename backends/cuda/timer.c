#include "backends/cuda/timer.h"

#include "backends/cuda/kernel_name.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/saturate.h"

/* CUPTI gives back only full buffers by itself, so polls ask for the rest, this often. */
#define COLLECT_EVERY_NS (100 * XT_MILLISECOND)
#define HURRIED_COLLECT_EVERY_NS (100 * XT_MICROSECOND)
/* Kernels with no timer's start or stop between them go to the timers as one command. */
#define MAX_FOLLOWERS 15

typedef struct timed_launch {
    xt_cuda_launch launch;
    int64_t before_ns;
    uint64_t start_ns;
    int64_t busy_ns;
    atomic_bool finished; /* publishes the two above, and the fault */
    atomic_bool hurried;
} timed_launch;

static _Thread_local struct {
    xt_open_timers open;
    bool in_callback;
    xt_cuda_launch *last_kernel; /* held, while the next may follow it */
    int follower_count;
} this_thread;

static _Atomic int64_t collected_ns;

xt_open_timers *xt_cuda_open_timers(void)
{
    return &this_thread.open;
}

/* Some milliseconds behind, and several times cheaper, which counts as each op is polled often. */
static int64_t rough_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * XT_SECOND + now.tv_nsec;
}

static void collect_if_due(const timed_launch *timed)
{
    int64_t last_ns = atomic_load(&collected_ns);
    bool is_due = atomic_load(&timed->hurried) ? xt_now_ns() - last_ns >= HURRIED_COLLECT_EVERY_NS
                                               : rough_now_ns() - last_ns >= COLLECT_EVERY_NS;
    if (!is_due || this_thread.in_callback)
        return;
    xt_cuda_try_to_collect();
    atomic_store(&collected_ns, xt_now_ns());
}

/* A graph reads as one command, as long as its kernels and copies together. */
static xt_outcome read_launch(const xt_event *event, bool timeline)
{
    (void)timeline;
    const timed_launch *first = event->handle;
    const timed_launch *each = first;
    int64_t busy_ns = 0;
    do {
        if (!atomic_load(&each->finished))
            collect_if_due(first);
        if (!atomic_load(&each->finished))
            return (xt_outcome){0};
        if (each->launch.fault)
            return (xt_outcome){.fault = each->launch.fault};
        busy_ns = xt_add_ns(busy_ns, each->busy_ns);
    } while ((each = (const timed_launch *)each->launch.follower));
    uint64_t start_ns = first->start_ns ? first->start_ns : (uint64_t)first->before_ns;
    return (xt_outcome){.timed = true,
                        .stamps = {.start = start_ns, .end = start_ns + (uint64_t)busy_ns}};
}

static void retain_launch(const xt_event *event)
{
    atomic_fetch_add(&((xt_cuda_launch *)event->handle)->holders, 1);
}

static void release_launch(const xt_event *event)
{
    xt_cuda_launch_release(event->handle);
}

static bool hurry_launch(const xt_event *event, void *queue)
{
    (void)queue;
    atomic_store(&((timed_launch *)event->handle)->hurried, true);
    return false;
}

static char *name_kernel(const xt_event *event, void *symbol)
{
    (void)event;
    const char *parameters;
    return xt_cuda_kernel_name(symbol, &parameters);
}

static const xt_event_api api = {"CUDA",         read_launch,  retain_launch,
                                 release_launch, hurry_launch, name_kernel};

static void set_last_kernel(xt_cuda_launch *launch)
{
    if (launch)
        atomic_fetch_add(&launch->holders, 1);
    xt_cuda_launch_release(this_thread.last_kernel);
    this_thread.last_kernel = launch;
}

static void add_to_open_timers(timed_launch *timed, xt_launch launch)
{
    set_last_kernel(NULL);
    this_thread.follower_count = 0;
    launch.event = (xt_event){.api = &api, .handle = timed};
    launch.before_ns = launch.after_ns = timed->before_ns;
    retain_launch(&launch.event);
    this_thread.in_callback = true;
    xt_open_timers_add(&this_thread.open, &launch);
    this_thread.in_callback = false;
}

/* These stand for what was not followed, so that its ops never read as zero. Each holds itself. */
static timed_launch while_detached = {
    .launch = {.holders = 1, .fault = "could not be seen, since CUPTI was detached"},
    .finished = true};
static timed_launch without_memory = {
    .launch = {.holders = 1, .fault = "could not be followed, for lack of memory"},
    .finished = true};

static xt_cuda_launch *begin(xt_cuda_call call)
{
    (void)call;
    xt_interest interest = xt_open_timers_interest(&this_thread.open);
    if (interest == XT_INTEREST_NONE)
        return NULL;
    timed_launch *timed = malloc(sizeof *timed);
    if (!timed) {
        add_to_open_timers(&without_memory, (xt_launch){.call = "a launch"});
        return NULL;
    }
    *timed = (timed_launch){.before_ns = interest == XT_INTEREST_TIMELINE ? xt_now_ns() : 0};
    return &timed->launch;
}

static void returned(xt_cuda_launch *launch, const CUpti_CallbackData *call)
{
    const char *symbol = launch->call == XT_CALL_KERNEL ? call->symbolName : NULL;
    timed_launch *timed = (timed_launch *)launch;
    /* A timeline shows each kernel. */
    bool may_join = launch->call == XT_CALL_KERNEL && !timed->before_ns;
    if (may_join && this_thread.last_kernel && this_thread.follower_count++ < MAX_FOLLOWERS) {
        atomic_fetch_add(&launch->holders, 1);
        this_thread.last_kernel->follower = launch;
    } else {
        add_to_open_timers(timed, (xt_launch){.call = call->functionName,
                                              .queue = call->context,
                                              .kernel = (void *)symbol});
    }
    set_last_kernel(may_join ? launch : NULL);
}

static void ran(xt_cuda_launch *launch, const xt_cuda_command *command)
{
    timed_launch *timed = (timed_launch *)launch;
    if (!timed->start_ns || command->start_ns < timed->start_ns)
        timed->start_ns = command->start_ns;
    timed->busy_ns = xt_add_ns(timed->busy_ns, (int64_t)(command->end_ns - command->start_ns));
}

static void finished(xt_cuda_launch *launch)
{
    atomic_store(&((timed_launch *)launch)->finished, true);
}

const xt_cuda_client xt_cuda_timer_client = {begin, returned, ran, finished, false};

static void start_timer(void *timer)
{
    set_last_kernel(NULL);
    xt_event_timer_start(timer);
    if (!xt_cuda_is_attached())
        add_to_open_timers(&while_detached, (xt_launch){.call = "any launch"});
}

static void stop_timer(void *timer)
{
    set_last_kernel(NULL);
    xt_event_timer_stop(timer);
}

/* Observers tell timers apart by this function's address. */
static exectime_status *poll_timer(void *timer, bool *done, int64_t *ns)
{
    return xt_event_timer_poll(timer, done, ns);
}

const exectime_timer_vtable xt_cuda_timer = {
    .struct_size = sizeof xt_cuda_timer,
    .across_backends = true,
    .create = xt_event_timer_create,
    .destroy = xt_event_timer_destroy,
    .start = start_timer,
    .stop = stop_timer,
    .poll = poll_timer,
    .hurry = xt_event_timer_hurry,
    .watch_commands = xt_event_timer_watch,
};
