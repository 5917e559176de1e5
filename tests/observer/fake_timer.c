#include "tests/observer/fake_timer.h"

#include "tests/support/support.h"

#include <stdlib.h>

typedef struct fake_timer {
    fake_clock *clock;
    int64_t start_ns;
    int64_t stop_ns;
    uint64_t calls_at_start;
    bool failed;
    fake_command *credited;
    exectime_command_fn report;
    void *report_user;
} fake_timer;

static exectime_status *create(void *user, void **timer)
{
    fake_clock *clock = user;
    if (clock->refuse_timers)
        return exectime_status_new(EXECTIME_ERROR_TIMER, "no counters are left");
    fake_timer *made = calloc(1, sizeof *made);
    if (!made)
        return exectime_status_new(EXECTIME_ERROR_MEMORY, "out of memory");
    made->clock = clock;
    clock->timer_count++;
    *timer = made;
    return NULL;
}

static void destroy(void *timer)
{
    ((fake_timer *)timer)->clock->timer_count--;
    free(timer);
}

static int64_t read_clock(const fake_clock *clock)
{
    return clock->tick_ns ? clock->now_ns - clock->now_ns % clock->tick_ns : clock->now_ns;
}

static void start(void *timer)
{
    fake_timer *self = timer;
    self->start_ns = read_clock(self->clock);
    self->calls_at_start = self->clock->calls;
    self->credited = NULL;
    self->clock->running_count++;
}

static void stop(void *timer)
{
    fake_timer *self = timer;
    self->stop_ns = read_clock(self->clock);
    if (self->clock->follows_sleeps && self->clock->calls == self->calls_at_start)
        self->stop_ns = self->start_ns + 1000000;
    self->failed = self->clock->fail_readings;
    self->clock->running_count--;
    self->clock->readings++;
}

static exectime_status *poll(void *timer, bool *done, int64_t *ns)
{
    const fake_timer *self = timer;
    self->clock->polled_count++;
    if (self->clock->poll_failure)
        return exectime_status_new(EXECTIME_ERROR_TIMER, "%s", self->clock->poll_failure);
    if (self->failed)
        return exectime_status_new(EXECTIME_ERROR_TIMER, "the command failed");
    if (self->credited && self->credited->fails)
        return exectime_status_new(EXECTIME_ERROR_TIMER, "the kernel failed");
    *done = self->credited ? !self->credited->unfinished
                           : self->clock->finished_until_ns >= self->stop_ns;
    if (*done)
        *ns = self->stop_ns - self->start_ns;
    if (*done && self->credited)
        self->report(self->report_user, &self->credited->command);
    return NULL;
}

static void hurry(void *timer)
{
    fake_timer *self = timer;
    self->clock->hurried_count++;
    if (self->credited)
        self->credited->unfinished &= !self->credited->finishes_when_hurried;
}

static void credit(void *timer, void *event)
{
    fake_timer *self = timer;
    if (self->report)
        self->credited = event;
    else
        self->start_ns -= *(int64_t *)event;
}

static void watch_commands(void *timer, exectime_command_fn report, void *user)
{
    ((fake_timer *)timer)->report = report;
    ((fake_timer *)timer)->report_user = user;
}

static void note_destroyed(void *user)
{
    ((fake_clock *)user)->backend_destroyed = true;
}

exectime_backend *fake_backend(const char *id, fake_clock *clock, bool on_host)
{
    *clock = (fake_clock){.finished_until_ns = INT64_MAX};
    exectime_timer_vtable timer = {.struct_size = sizeof timer,
                                   .on_host = on_host,
                                   .create = create,
                                   .destroy = destroy,
                                   .start = start,
                                   .stop = stop,
                                   .poll = poll,
                                   .hurry = hurry,
                                   .credit = credit,
                                   .watch_commands = watch_commands};
    exectime_backend_options options = {.struct_size = sizeof options,
                                        .id = id,
                                        .device = "fake",
                                        .timer = &timer,
                                        .user = clock,
                                        .destroy = note_destroyed};
    exectime_backend *backend;
    assert_ok(exectime_backend_new(&options, &backend));
    return backend;
}

exectime_status *fake_work(void *user)
{
    fake_clock *clock = user;
    clock->now_ns += clock->per_call_ns;
    if (++clock->calls == clock->failing_call)
        return exectime_status_new(EXECTIME_ERROR_IO, "the work failed");
    return NULL;
}
