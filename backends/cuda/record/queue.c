#include "backends/cuda/record/queue.h"

#include "backends/cuda/record/commands.h"
#include "backends/cuda/record/ranges.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/thread.h"

/* Threads that share a slot only spoil each other's counts, which loses their runs. */
#define THREAD_SLOTS 1021
/* How far CUPTI's placing of a command on the host's clock may be off. */
#define CLOCK_SLACK_NS (200 * XT_MICROSECOND)

typedef struct queued_launch {
    xt_cuda_launch launch;
    struct queued_launch *next;
    record_timing timing;
    record_span *span;
    bool waits;
    bool ends_span;       /* it is no launch, and only keeps the span's place in the queue */
    atomic_bool finished; /* publishes the commands and the fault */
    xt_cuda_command *commands;
    size_t count;
    size_t capacity;
    xt_cuda_command only_command;
    char label[];
} queued_launch;

static xt_mutex mutex = XT_MUTEX_INIT;
static queued_launch *oldest;
static queued_launch **end = &oldest;

/* What each thread has launched since it last waited. */
static struct stretch {
    uint64_t commands;
    uint64_t end_ns;
} stretches[THREAD_SLOTS];

static void append(queued_launch *queued)
{
    atomic_fetch_add(&queued->launch.holders, 1);
    xt_mutex_lock(&mutex);
    *end = queued;
    end = &queued->next;
    xt_mutex_unlock(&mutex);
}

static void append_span(record_span *span)
{
    queued_launch *queued = calloc(1, sizeof *queued);
    if (!queued)
        return; /* its launches may still point to the span */
    queued->span = span;
    queued->finished = queued->ends_span = true;
    append(queued);
}

static xt_cuda_launch *begin(xt_cuda_call call)
{
    if (!record_is_listening())
        return NULL;
    record_cuda_learn_devices();
    record_span *span = NULL;
    const char *label = call == XT_CALL_WAIT ? "" : record_ranges_label_launch(&span, append_span);
    size_t label_size = strlen(label) + 1;
    queued_launch *queued = calloc(1, sizeof *queued + label_size);
    if (!queued) {
        record_note(RECORD_UNTIMED, 1, "could not be followed, for lack of memory");
        return NULL;
    }
    memcpy(queued->label, label, label_size);
    queued->span = span;
    queued->commands = &queued->only_command;
    queued->capacity = 1;
    queued->timing = (record_timing){.thread = record_this_thread(), .before_ns = xt_now_ns()};
    return &queued->launch;
}

static void returned(xt_cuda_launch *launch, const CUpti_CallbackData *call)
{
    if (launch->captured)
        return;
    queued_launch *queued = (queued_launch *)launch;
    queued->timing.after_ns = xt_now_ns();
    queued->waits = launch->call == XT_CALL_WAIT ||
                    (launch->call != XT_CALL_KERNEL && strstr(call->functionName, "DtoH") &&
                     !strstr(call->functionName, "Async"));
    record_count_launches(launch->call == XT_CALL_KERNEL);
    append(queued);
}

static void ran(xt_cuda_launch *launch, const xt_cuda_command *command)
{
    queued_launch *queued = (queued_launch *)launch;
    if (queued->count == queued->capacity) {
        xt_cuda_command *more = malloc(4 * queued->count * sizeof *more);
        if (!more) {
            launch->fault = "could not be followed, for lack of memory";
            return;
        }
        memcpy(more, queued->commands, queued->count * sizeof *more);
        if (queued->capacity > 1)
            free(queued->commands);
        queued->commands = more;
        queued->capacity *= 4;
    }
    queued->commands[queued->count++] = *command;
}

static void finished(xt_cuda_launch *launch)
{
    atomic_store(&((queued_launch *)launch)->finished, true);
}

const xt_cuda_client record_cuda_client = {begin, returned, ran, finished, true};

static void widen(xt_stamps *stamps, const xt_cuda_command *command)
{
    if (!stamps->end || command->start_ns < stamps->start)
        stamps->start = command->start_ns;
    if (command->end_ns > stamps->end)
        stamps->end = command->end_ns;
}

static void send(const queued_launch *queued)
{
    const xt_cuda_launch *launch = &queued->launch;
    bool is_lost = launch->fault && launch->call != XT_CALL_WAIT;
    if (launch->call != XT_CALL_KERNEL)
        record_count_launches(queued->count + is_lost);
    if (is_lost)
        record_note(RECORD_UNTIMED, 1, launch->fault);

    struct stretch *stretch = &stretches[(unsigned)queued->timing.thread % THREAD_SLOTS];
    record_timing timing = queued->timing;
    for (size_t i = 0; i < queued->count; i++) {
        record_cuda_send_command(&queued->commands[i], queued->label, timing);
        if (queued->span)
            widen(&queued->span->timing.stamps, &queued->commands[i]);
        /* The call's time is the first command's alone. */
        timing.before_ns = timing.after_ns;
        stretch->commands++;
        if (queued->commands[i].end_ns > stretch->end_ns)
            stretch->end_ns = queued->commands[i].end_ns;
    }
    /* A wait for one stream, while another runs on, ends nothing. */
    if (queued->waits && stretch->commands &&
        stretch->end_ns <= (uint64_t)(timing.after_ns + CLOCK_SLACK_NS)) {
        record_send_wait(timing.thread, stretch->commands, timing.after_ns);
        *stretch = (struct stretch){0};
    }
}

bool record_cuda_is_waiting(void)
{
    xt_mutex_lock(&mutex);
    bool waiting = oldest != NULL;
    xt_mutex_unlock(&mutex);
    return waiting;
}

static queued_launch *take_finished(void)
{
    xt_mutex_lock(&mutex);
    queued_launch *taken = oldest && atomic_load(&oldest->finished) ? oldest : NULL;
    if (taken && !(oldest = taken->next))
        end = &oldest;
    xt_mutex_unlock(&mutex);
    return taken;
}

void record_cuda_send_finished(void)
{
    for (queued_launch *queued; (queued = take_finished());) {
        if (!queued->ends_span)
            send(queued);
        /* A range that only captured a graph ran nothing. */
        else if (queued->span->timing.stamps.end)
            record_send_range(queued->span->name, &queued->span->timing);
        if (queued->ends_span)
            free(queued->span);
        if (queued->capacity > 1)
            free(queued->commands);
        xt_cuda_launch_release(&queued->launch);
    }
}
