/* A backend of your own: an accelerator whose commands finish later and count its cycles.
 * Usage: backend STORE */
#include <exectime/profiler.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Stands in for a driver: a queue in order, measured in the device's cycles. */
typedef struct npu {
    atomic_llong submitted_cycles;
    atomic_llong finished_cycles;
} npu;

#define NS_PER_CYCLE 2

/* The driver's record of a finished copy, which its DMA engine ran outside that queue. */
typedef struct npu_event {
    int64_t cycles;
} npu_event;

typedef struct npu_timer {
    npu *device;
    int64_t first_cycle;
    int64_t last_cycle;
    atomic_llong credited_cycles; /* any thread may credit */
} npu_timer;

static exectime_status *create_timer(void *device, void **timer)
{
    npu_timer *made = calloc(1, sizeof *made);
    if (!made)
        return exectime_status_new(EXECTIME_ERROR_MEMORY, "no memory for a timer");
    made->device = device;
    *timer = made;
    return NULL;
}

static void start_timer(void *timer)
{
    npu_timer *self = timer;
    self->first_cycle = self->device->submitted_cycles;
    self->credited_cycles = 0;
}

static void stop_timer(void *timer)
{
    npu_timer *self = timer;
    self->last_cycle = self->device->submitted_cycles;
}

static void credit_timer(void *timer, void *event)
{
    npu_timer *self = timer;
    self->credited_cycles += ((const npu_event *)event)->cycles;
}

static exectime_status *poll_timer(void *timer, bool *done, int64_t *ns)
{
    const npu_timer *self = timer;
    *done = self->device->finished_cycles >= self->last_cycle;
    *ns = (self->last_cycle - self->first_cycle + self->credited_cycles) * NS_PER_CYCLE;
    return NULL;
}

static exectime_status *npu_backend_new(npu *device, exectime_backend **backend)
{
    exectime_timer_vtable timer = EXECTIME_STRUCT(
        exectime_timer_vtable, .create = create_timer, .destroy = free, .start = start_timer,
        .stop = stop_timer, .poll = poll_timer, .credit = credit_timer);
    exectime_backend_options options =
        EXECTIME_STRUCT(exectime_backend_options, .id = "npu", .device = "Example NPU",
                        .timer = &timer, .user = device);
    return exectime_backend_new(&options, backend);
}

static exectime_status *profile_one_op(exectime_profiler *profiler, exectime_backend *backend,
                                       npu *device)
{
    exectime_op op = EXECTIME_STRUCT(exectime_op, .name = "Conv", .size = 65536, .quantized = true);
    exectime_run *run;
    exectime_token *token;
    exectime_observer_run_begin(exectime_profiler_observer(profiler), &run);
    exectime_status *status = exectime_observer_op_begin_unprepared(run, backend, &op, &token);
    device->submitted_cycles += 20000;
    npu_event weights_copied = {.cycles = 1000};
    exectime_observer_op_credit(run, token, &weights_copied);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);

    device->finished_cycles = device->submitted_cycles;
    return status ? status : exectime_profiler_flush(profiler, 1000000000);
}

int main(int argc, char **argv)
{
    static npu device;
    exectime_backend *backend = NULL;
    exectime_store *store = NULL;
    exectime_profiler *profiler = NULL;
    exectime_status *status = npu_backend_new(&device, &backend);
    if (!status)
        status = exectime_store_open(argc > 1 ? argv[1] : "profile.db", NULL, &store);
    if (!status)
        status = exectime_profiler_new(store, NULL, &profiler);
    if (!status)
        status = profile_one_op(profiler, backend, &device);
    if (!status)
        status = exectime_store_save(store);
    exectime_profiler_free(profiler);
    exectime_store_free(store);
    exectime_backend_free(backend);
    if (!status)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", exectime_status_message(status));
    exectime_status_free(status);
    return EXIT_FAILURE;
}
