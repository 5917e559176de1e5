/* Every observer call of this program is in this file: prepare_site() once for each step,
 * perform() around each step, and executor_run() around each inference. */
#include "executor.h"

#include "errors.h"
#include "libprofiler/base/thread.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

struct step {
    bool is_transfer;
    size_t subject;   /* the node to compute, or the value to copy */
    enum place place; /* where to compute it, or where to copy it */
    exectime_site *site;
    bool drains;    /* waits for its device afterwards */
    sem_t *signals; /* parallel: the transfer of its output may start */
    bool waits;     /* parallel: for that signal */
    sem_t may_start;
};

struct executor {
    struct machine *machine;
    exectime_observer *observer;
    exectime_run *run;
    bool holds_queues;
    struct step *steps;
    size_t step_count;
    /* The caller's thread runs the host's steps, and this one OpenCL's. */
    bool has_thread, stopping;
    xt_thread_handle thread;
    sem_t start, done;
    exectime_status *thread_status;
};

static exectime_status *prepare_site(struct executor *executor, struct step *step)
{
    const struct model *model = executor->machine->model;
    struct device *const *devices = executor->machine->devices;
    exectime_backend *backend = devices[step->place]->backend;
    if (!step->is_transfer)
        return exectime_observer_prepare(executor->observer, backend,
                                         model->nodes[step->subject].op, &step->site);
    /* A copy blocks, so the host's clock has its whole cost, of which an event shows only a part.
     */
    const exectime_value *value = exectime_graph_value(model->graph, step->subject);
    return exectime_observer_prepare_transfer(
        executor->observer, devices[step->place == HOST ? OPENCL : HOST]->backend, backend,
        devices[HOST]->backend, 2 * value->size, value->quantized, &step->site);
}

static exectime_status *perform(struct executor *executor, const struct step *step)
{
    struct device *device = executor->machine->devices[step->place];
    if (executor->holds_queues && executor->run && !step->is_transfer && device->hold)
        TRY(device->hold(device));

    exectime_token *token;
    exectime_observer_op_begin(executor->run, step->site, &token);
    exectime_status *status = step->is_transfer
                                  ? copy_value(executor->machine, step->subject, step->place)
                                  : compute_node(executor->machine, step->subject, step->place);
    exectime_observer_op_end(executor->run, token);

    /* Outside any op: inside the transfer that follows, this wait would count the kernels twice. */
    return !status && step->drains ? device->finish(device) : status;
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

/* After a failure it goes on signalling, so that the other thread ends too. */
static exectime_status *run_steps(struct executor *executor, enum place own)
{
    exectime_status *status = NULL;
    for (size_t i = 0; i < executor->step_count; i++) {
        struct step *step = &executor->steps[i];
        struct device *device = executor->machine->devices[step->place];
        if (executor->has_thread && step->place != own)
            continue;
        /* A driver may make a copy wait for kernels that are held. */
        if (!status && step->is_transfer && executor->holds_queues && executor->run)
            status = device->finish(device);
        if (step->waits)
            wait_for(&step->may_start);
        if (!status)
            status = perform(executor, step);
        if (status)
            exectime_status_free(device->finish(device));
        if (step->signals)
            sem_post(step->signals);
    }
    return status;
}

static void *run_thread(void *argument)
{
    struct executor *executor = argument;
    for (wait_for(&executor->start); !executor->stopping; wait_for(&executor->start)) {
        executor->thread_status = run_steps(executor, OPENCL);
        sem_post(&executor->done);
    }
    return NULL;
}

exectime_status *executor_run(struct executor *executor, bool observed)
{
    exectime_observer_run_begin(observed ? executor->observer : NULL, &executor->run);
    if (executor->has_thread)
        sem_post(&executor->start);
    exectime_status *status = run_steps(executor, HOST);
    if (executor->has_thread)
        wait_for(&executor->done);
    exectime_observer_run_end(executor->run);

    if (status)
        exectime_status_free(executor->thread_status);
    return status ? status : executor->thread_status;
}

/* Ops queue up on a device until a step runs elsewhere. */
static void order_sequentially(struct executor *executor)
{
    for (size_t i = 0; i < executor->step_count; i++) {
        struct step *step = &executor->steps[i], *next = step + 1;
        step->drains = !step->is_transfer && (i + 1 == executor->step_count || next->is_transfer ||
                                              next->place != step->place);
    }
}

/* A transfer runs on its destination's thread, once the op that writes its value has finished. */
static exectime_status *order_in_parallel(struct executor *executor)
{
    const struct model *model = executor->machine->model;
    struct step **writers = calloc(model->value_count, sizeof(struct step *)), *last = NULL;
    if (!writers)
        return NO_MEMORY();
    for (size_t i = 0; i < executor->step_count; i++) {
        struct step *step = &executor->steps[i];
        if (!step->is_transfer) {
            writers[model->nodes[step->subject].output] = step;
            last = step->place == OPENCL ? step : last;
        } else if (writers[step->subject]) {
            sem_init(&step->may_start, 0, 0);
            writers[step->subject]->signals = &step->may_start;
            writers[step->subject]->drains = step->waits = true;
        }
    }
    free(writers);
    if (!last)
        return NULL;
    last->drains = true;
    sem_init(&executor->start, 0, 0);
    sem_init(&executor->done, 0, 0);
    executor->has_thread = true;
    int error = xt_thread_start(&executor->thread, run_thread, executor);
    if (!error)
        return NULL;
    executor->has_thread = false;
    return FAIL(MEMORY, "cannot start a thread: %s", strerror(error));
}

exectime_status *executor_new(struct machine *machine, const exectime_plan *plan,
                              exectime_executor kind, exectime_observer *observer,
                              struct executor **executor)
{
    struct executor *made = *executor = calloc(1, sizeof *made);
    size_t count = exectime_plan_step_count(plan);
    if (!made || !(made->steps = calloc(count, sizeof *made->steps)))
        return NO_MEMORY();
    made->machine = machine;
    made->observer = observer;
    for (size_t i = 0; i < count; i++) {
        const exectime_step *planned = exectime_plan_step(plan, i);
        if (planned->kind == EXECTIME_STEP_CONSTANT)
            continue;
        struct step *step = &made->steps[made->step_count++];
        step->is_transfer = planned->kind == EXECTIME_STEP_TRANSFER;
        step->subject = step->is_transfer ? planned->value : planned->node;
        step->place = place_of(exectime_plan_backend(plan, planned->backend));
        TRY(prepare_site(made, step));
    }
    if (kind == EXECTIME_EXECUTOR_PARALLEL)
        return order_in_parallel(made);
    order_sequentially(made);
    return NULL;
}

void executor_hold_queues(struct executor *executor)
{
    executor->holds_queues = true;
}

void executor_free(struct executor *executor)
{
    if (!executor)
        return;
    if (executor->has_thread) {
        executor->stopping = true;
        sem_post(&executor->start);
        xt_thread_join(executor->thread);
    }
    for (size_t i = 0; i < executor->step_count; i++)
        exectime_observer_release(executor->observer, executor->steps[i].site);
    free(executor->steps);
    free(executor);
}
