#include "libprofiler/measure/stopwatch.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/units.h"

/* Longer than the tick of any clock in use. */
#define LONGEST_TEST_SLEEP_NS (64 * XT_MILLISECOND)

exectime_status *xt_stopwatch_open(xt_stopwatch *watch, exectime_backend *backend,
                                   int64_t timeout_ns)
{
    const exectime_timer_vtable *vtable;
    void *user;
    void *timer = NULL;
    XT_TRY(exectime_backend_timer(backend, &vtable, &user));
    XT_TRY(xt_error_within(vtable->create(user, &timer), "backend %s", backend->id));
    *watch = (xt_stopwatch){xt_backend_retain(backend), timer, timeout_ns, false};
    return NULL;
}

void xt_stopwatch_close(xt_stopwatch *watch)
{
    if (!watch->backend)
        return;
    if (watch->running)
        watch->backend->timer.stop(watch->timer);
    watch->backend->timer.destroy(watch->timer);
    exectime_backend_free(watch->backend);
}

void xt_stopwatch_start(xt_stopwatch *watch)
{
    watch->running = true;
    watch->backend->timer.start(watch->timer);
}

static exectime_status *wait_for_reading(const xt_stopwatch *watch, int64_t *ns)
{
    const exectime_timer_vtable *vtable = &watch->backend->timer;
    if (vtable->hurry)
        vtable->hurry(watch->timer);
    xt_wait wait = xt_wait_begin(watch->timeout_ns);
    do {
        bool done = false;
        XT_TRY(vtable->poll(watch->timer, &done, ns));
        if (done && *ns < 0)
            return xt_error(EXECTIME_ERROR_TIMER, "the timer is broken: it ran backwards, to %s",
                            xt_duration_text(*ns).text);
        if (done)
            return NULL;
    } while (xt_wait_pause(&wait));
    return xt_error(EXECTIME_ERROR_TIMEOUT, "the device had not finished after %s",
                    xt_duration_text(watch->timeout_ns).text);
}

exectime_status *xt_stopwatch_stop(xt_stopwatch *watch, int64_t *ns)
{
    watch->backend->timer.stop(watch->timer);
    watch->running = false;
    *ns = 0;
    return xt_error_within(wait_for_reading(watch, ns), "backend %s", watch->backend->id);
}

exectime_status *xt_stopwatch_check_advances(xt_stopwatch *watch)
{
    if (!watch->backend->timer.on_host)
        return NULL;
    for (int64_t sleep_ns = XT_MILLISECOND; sleep_ns <= LONGEST_TEST_SLEEP_NS; sleep_ns *= 4) {
        int64_t ns;
        xt_stopwatch_start(watch);
        xt_sleep_ns(sleep_ns);
        XT_TRY(xt_stopwatch_stop(watch, &ns));
        if (ns)
            return NULL;
    }
    return xt_error(EXECTIME_ERROR_TIMER,
                    "backend %s: the timer is broken: it did not advance during a sleep of %s",
                    watch->backend->id, xt_duration_text(LONGEST_TEST_SLEEP_NS).text);
}
