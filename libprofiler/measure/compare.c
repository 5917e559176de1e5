/* A race of functions in this process, and the timing of one lap. */
#include <exectime/race.h>

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/base/thread_times.h"
#include "libprofiler/measure/steady_timer.h"
#include "libprofiler/measure/stopwatch.h"

#define DEVICE_TIMEOUT_NS (60 * XT_SECOND)

static int64_t between(int64_t least, int64_t value, int64_t most)
{
    value = value < most ? value : most;
    return value > least ? value : least;
}

static exectime_status *run(const exectime_entrant *entrant, uint64_t calls)
{
    for (uint64_t i = 0; i < calls; i++)
        XT_TRY(entrant->work(entrant->user));
    return entrant->wait_for_device ? entrant->wait_for_device(entrant->user) : NULL;
}

static exectime_status *time_calls(xt_stopwatch *watch, const exectime_entrant *entrant,
                                   uint64_t calls, int64_t *ns)
{
    xt_stopwatch_start(watch);
    XT_TRY(run(entrant, calls));
    return xt_stopwatch_stop(watch, ns);
}

static exectime_status *time_on_host(xt_stopwatch *watch, const exectime_entrant *entrant,
                                     uint64_t calls, exectime_lap *lap)
{
    xt_thread_times others_before = xt_other_threads_times();
    int64_t waited_ns = -xt_thread_waited_ns(XT_THIS_THREAD);
    int64_t cpu_ns = -xt_thread_cpu_ns(XT_THIS_THREAD);
    XT_TRY(time_calls(watch, entrant, calls, &lap->ns));
    cpu_ns += xt_thread_cpu_ns(XT_THIS_THREAD);
    waited_ns += xt_thread_waited_ns(XT_THIS_THREAD);
    xt_thread_times others = xt_other_threads_times();
    /* A wait may also come while the counters are read, outside the lap. */
    lap->waited_ns = between(0, waited_ns, lap->ns - cpu_ns) +
                     between(0, others.waited_ns - others_before.waited_ns, INT64_MAX);
    lap->cpu_ns = cpu_ns + between(0, others.cpu_ns - others_before.cpu_ns, INT64_MAX);
    lap->on_device = entrant->wait_for_device != NULL;
    return NULL;
}

static exectime_status *take_turn(const exectime_entrant *entrant, uint64_t warmup, uint64_t calls,
                                  exectime_lap *lap)
{
    XT_TRY(xt_sized_check(entrant, sizeof *entrant, "exectime_entrant"));
    if (!entrant->backend || !entrant->work)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "an entrant needs a backend and its work");
    *lap = (exectime_lap){0};
    xt_stopwatch watch = {0};
    exectime_status *status = xt_stopwatch_open(&watch, entrant->backend, DEVICE_TIMEOUT_NS);
    /* A device's timer waits for the warm-up's work, which would else run into the lap. */
    if (!status)
        status = warmup ? time_calls(&watch, entrant, warmup, &lap->ns) : run(entrant, 0);
    if (!status)
        status = xt_timer_is_steady(&entrant->backend->timer)
                     ? time_on_host(&watch, entrant, calls, lap)
                     : time_calls(&watch, entrant, calls, &lap->ns);
    xt_stopwatch_close(&watch);
    return status;
}

exectime_status *exectime_time_lap(const exectime_entrant *entrant, exectime_lap *lap)
{
    return entrant && lap ? take_turn(entrant, 0, 1, lap) : xt_null_argument(__func__);
}

static exectime_status *run_race(exectime_race *race, const exectime_entrant *entrants,
                                 size_t count, exectime_standing *standings)
{
    exectime_turn turn;
    do {
        XT_TRY(exectime_race_next(race, xt_now_ns(), &turn));
        if (turn.step == EXECTIME_RACE_RUN) {
            exectime_lap lap;
            XT_TRY(take_turn(&entrants[turn.entrant], turn.warmup, turn.calls, &lap));
            XT_TRY(exectime_race_record(race, &lap));
        }
    } while (turn.step != EXECTIME_RACE_DONE);
    for (size_t i = 0; i < count; i++)
        XT_TRY(exectime_race_standing(race, i, &standings[i]));
    return NULL;
}

exectime_status *exectime_compare(const exectime_entrant *entrants, size_t count,
                                  const exectime_race_options *options,
                                  exectime_standing *standings)
{
    if (!entrants || !standings)
        return xt_null_argument(__func__);
    exectime_race *race;
    XT_TRY(exectime_race_new(count, options, &race));
    exectime_status *status = run_race(race, entrants, count, standings);
    exectime_race_free(race);
    return status;
}
