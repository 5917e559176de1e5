/* The loop is driven from outside, a call at a time, so that the macros can share it. Its calls
 * come in batches of one reading each: the warm-up, a repeat, or a repeat that must be redone. */
#include <exectime/measure.h>

#include "libprofiler/base/array.h"
#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/measure/measurement.h"
#include "libprofiler/measure/stopwatch.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_REPEATS 10000000
#define GROWTH 1.618
/* How often a batch looks at the deadline: seldom enough to add nothing to its time. */
#define CHECK_INTERVAL_NS (10 * XT_MILLISECOND)
#define MAX_STRIDE 1024

typedef struct batch {
    uint64_t calls;
    uint64_t next_check; /* the count of calls at which to look up */
    uint64_t length;
    int64_t ns;
    int64_t began_ns;
} batch;

struct exectime_loop {
    batch batch;
    exectime_measure_options options;
    xt_stopwatch watch;
    volatile char *flush_buffer;
    int64_t deadline_ns;
    uint64_t calls; /* of the batches that have ended */
    uint64_t number;
    uint64_t stride; /* calls from one look at the deadline to the next */
    uint64_t zero_readings;
    bool warming_up;
    bool capped;
    bool finished;
    exectime_repeat *repeats;
    size_t repeat_count;
    size_t repeat_capacity;
    exectime_status *failure;
    bool saw_work;
    exectime_status *error_before_work;
};

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t or_default(uint64_t given, uint64_t otherwise)
{
    return given ? given : otherwise;
}

static exectime_status *read_options(const exectime_measure_options *given,
                                     exectime_measure_options *options)
{
    XT_TRY(xt_sized_read(options, sizeof *options, given, "exectime_measure_options"));
    if (options->min_repeat_ns < 0 || options->cooldown_ns < 0 || options->max_ns < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "exectime_measure_options has a negative time");
    if (options->repeat > MAX_REPEATS)
        return xt_error(EXECTIME_ERROR_LIMIT, "%" PRIu64 " repeats are past the limit of %d",
                        options->repeat, MAX_REPEATS);
    options->warmup = options->warmup == EXECTIME_NO_WARMUP ? 0 : or_default(options->warmup, 1);
    options->number = least(or_default(options->number, 10), INT64_MAX);
    options->repeat = or_default(options->repeat, 1);
    options->max_calls = or_default(options->max_calls, UINT64_MAX);
    options->max_ns = options->max_ns ? options->max_ns : 60 * XT_SECOND;
    options->max_zero_readings = or_default(options->max_zero_readings, 100);
    return NULL;
}

static exectime_status *call_hook(const exectime_loop *loop, exectime_measure_fn hook)
{
    return hook ? hook(loop->options.user) : NULL;
}

static exectime_status *start_timing(exectime_loop *loop)
{
    XT_TRY(call_hook(loop, loop->options.wait_for_device));
    xt_stopwatch_start(&loop->watch);
    return NULL;
}

static exectime_status *stop_timing(exectime_loop *loop)
{
    if (!loop->watch.running)
        return NULL;
    XT_TRY(call_hook(loop, loop->options.wait_for_device));
    int64_t ns;
    XT_TRY(xt_stopwatch_stop(&loop->watch, &ns));
    loop->batch.ns = xt_add_ns(loop->batch.ns, ns);
    loop->saw_work |= ns > 0;
    return NULL;
}

/* A device's timer refuses to read zero until it has seen work, as the work may be bypassing it.
 * But code that begins with a copy has none before it, so that error waits for the batch's end. */
static exectime_status *stop_for_copy(exectime_loop *loop)
{
    exectime_status *status = stop_timing(loop);
    if (exectime_status_code(status) != EXECTIME_ERROR_TIMER || loop->saw_work ||
        loop->watch.backend->timer.on_host)
        return status;
    exectime_status_free(loop->error_before_work);
    loop->error_before_work = status;
    return NULL;
}

static exectime_status *begin_batch(exectime_loop *loop, uint64_t length)
{
    loop->batch = (batch){
        .next_check = least(length, loop->stride),
        .length = length,
        .began_ns = xt_now_ns(),
    };
    return start_timing(loop);
}

static exectime_status *begin_repeat(exectime_loop *loop)
{
    XT_TRY(call_hook(loop, loop->options.before_repeat));
    for (size_t i = 0; i < loop->options.flush_bytes; i += XT_CACHE_LINE)
        loop->flush_buffer[i]++;
    return begin_batch(loop, least(loop->number, loop->options.max_calls - loop->calls));
}

static exectime_status *set_up(exectime_loop *loop, exectime_backend *backend,
                               const exectime_measure_options *given)
{
    const exectime_measure_options *options = &loop->options;
    XT_TRY(read_options(given, &loop->options));
    loop->finished = options->off || !backend;
    if (loop->finished)
        return NULL;
    XT_TRY(xt_stopwatch_open(&loop->watch, backend, options->max_ns));
    if (options->flush_bytes && !(loop->flush_buffer = calloc(options->flush_bytes, 1)))
        return xt_no_memory();
    loop->deadline_ns = xt_add_ns(xt_now_ns(), options->max_ns);
    loop->number = options->number;
    loop->stride = 1;
    uint64_t warmup = least(options->warmup, options->max_calls - 1);
    loop->warming_up = warmup > 0;
    return warmup ? begin_batch(loop, warmup) : begin_repeat(loop);
}

static void note_failure(exectime_loop *loop, exectime_status *failure)
{
    if (failure) {
        loop->failure = failure;
        loop->finished = true;
        loop->batch.next_check = 0;
    }
}

exectime_loop *exectime_loop_begin(exectime_backend *backend,
                                   const exectime_measure_options *options)
{
    exectime_loop *loop = calloc(1, sizeof *loop);
    if (loop)
        note_failure(loop, set_up(loop, backend, options));
    return loop;
}

/* Whether the batch's reading is too short to keep. */
static bool needs_redoing(const exectime_loop *loop, int64_t host_ns)
{
    if (loop->batch.ns)
        return loop->batch.ns < loop->options.min_repeat_ns;
    /* More calls can reach a coarse clock's next tick, but add nothing to a true zero. */
    return host_ns < loop->options.min_repeat_ns &&
           loop->zero_readings < loop->options.max_zero_readings;
}

static uint64_t grown_number(const exectime_loop *loop)
{
    double number = (double)loop->batch.calls;
    double ns = (double)loop->batch.ns;
    double enough = ns > 0 ? (double)loop->options.min_repeat_ns * number / ns + 1 : number + 1;
    return (uint64_t)xt_ns_from_double(enough > number * GROWTH ? enough : number * GROWTH);
}

static exectime_status *keep_repeat(exectime_loop *loop)
{
    XT_TRY(XT_RESERVE(loop->repeats, loop->repeat_capacity, loop->repeat_count + 1));
    loop->repeats[loop->repeat_count++] = xt_repeat_of(loop->batch.ns, loop->batch.calls);
    return NULL;
}

/* Judges the batch that has been read, and begins the next unless the loop is over. */
static exectime_status *follow_repeat(exectime_loop *loop, int64_t host_ns)
{
    const exectime_measure_options *options = &loop->options;
    if (!loop->batch.ns && !loop->zero_readings++)
        XT_TRY(xt_stopwatch_check_advances(&loop->watch));
    bool whole = loop->batch.calls == loop->number && !needs_redoing(loop, host_ns);
    int64_t pause_ns = whole ? options->cooldown_ns : 0;
    bool at_cap =
        loop->calls == options->max_calls || xt_add_ns(xt_now_ns(), pause_ns) >= loop->deadline_ns;
    if (whole || (at_cap && !loop->repeat_count))
        XT_TRY(keep_repeat(loop));
    bool complete = whole && loop->repeat_count == options->repeat;
    loop->capped = at_cap && !complete;
    loop->finished = at_cap || complete;
    if (loop->finished)
        return NULL;
    if (!whole)
        loop->number = grown_number(loop);
    if (pause_ns)
        xt_sleep_ns(pause_ns);
    return begin_repeat(loop);
}

/* Learns how fast the calls go, and says whether there is time for more. */
static bool check_deadline(exectime_loop *loop, int64_t now_ns)
{
    double host_ns = (double)(now_ns - loop->batch.began_ns);
    double calls = (double)loop->batch.calls;
    double stride = 1 + calls * CHECK_INTERVAL_NS / (host_ns + 1);
    loop->stride = stride < MAX_STRIDE ? (uint64_t)stride : MAX_STRIDE;
    return now_ns < loop->deadline_ns;
}

static exectime_status *look_up(exectime_loop *loop)
{
    batch *current = &loop->batch;
    if (current->calls < current->length && check_deadline(loop, xt_now_ns())) {
        current->next_check += least(loop->stride, current->length - current->calls);
        return NULL;
    }
    XT_TRY(stop_timing(loop));
    if (loop->error_before_work && !loop->saw_work) {
        exectime_status *error = loop->error_before_work;
        loop->error_before_work = NULL;
        return error;
    }
    loop->calls += current->calls;
    int64_t now_ns = xt_now_ns();
    if (!check_deadline(loop, now_ns))
        loop->stride = 1;
    if (!loop->warming_up)
        return follow_repeat(loop, now_ns - current->began_ns);
    loop->warming_up = false;
    return begin_repeat(loop);
}

static inline bool next(exectime_loop *loop)
{
    if (!loop)
        return false;
    if (++loop->batch.calls < loop->batch.next_check)
        return true;
    if (!loop->finished)
        note_failure(loop, look_up(loop));
    return !loop->finished;
}

bool exectime_loop_next(exectime_loop *loop)
{
    return next(loop);
}

void exectime_loop_set_copying(exectime_loop *loop, bool copying)
{
    if (loop && !loop->finished && !loop->options.include_copies && copying == loop->watch.running)
        note_failure(loop, copying ? stop_for_copy(loop) : start_timing(loop));
}

static exectime_status *conclude(const exectime_loop *loop, exectime_measurement **measurement)
{
    XT_TRY(loop->failure);
    if (!loop->finished)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the measured code left its loop early");
    if (!measurement || !loop->repeat_count)
        return NULL;
    *measurement = xt_measurement_new(loop->repeats, loop->repeat_count);
    if (!*measurement)
        return xt_no_memory();
    (*measurement)->capped = loop->capped;
    (*measurement)->calls = loop->calls;
    return NULL;
}

exectime_status *exectime_loop_end(exectime_loop **loop, exectime_measurement **measurement)
{
    if (measurement)
        *measurement = NULL;
    if (!loop)
        return xt_null_argument(__func__);
    exectime_loop *ending = *loop;
    if (!ending)
        return xt_no_memory();
    *loop = NULL;
    exectime_status *status = conclude(ending, measurement);
    xt_stopwatch_close(&ending->watch);
    free((char *)ending->flush_buffer);
    exectime_status_free(ending->error_before_work);
    free(ending->repeats);
    free(ending);
    return status;
}

exectime_status *exectime_measure(exectime_backend *backend, exectime_measure_fn work, void *user,
                                  const exectime_measure_options *options,
                                  exectime_measurement **measurement)
{
    if (measurement)
        *measurement = NULL;
    if (!work || !measurement)
        return xt_null_argument(__func__);
    exectime_loop *loop = exectime_loop_begin(backend, options);
    for (bool more = loop && !loop->failure; more; more = next(loop))
        note_failure(loop, work(user));
    return exectime_loop_end(&loop, measurement);
}
