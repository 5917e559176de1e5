/* Which placements to run, and what their times say of blocks and crossings. */
#include "integrations/ggml/llama/job.h"
#include "integrations/ggml/llama/probe.h"
#include "tools/cli/cli.h"

#include <exectime/estimate.h>

#include <stdlib.h>

typedef struct survey {
    job *job;
    probe_result whole;
    probe_result parted;
} survey;

static const char *backend_of(const job *self, const placement *where, bool on_gpu)
{
    return on_gpu ? self->gpus[where->host_cache].backend.text : self->cpu.text;
}

/* `*ns` is negative unless this very block has been measured there. */
static exectime_status *look_up(const job *self, const char *backend, size_t number, int64_t *ns)
{
    exectime_estimate estimate = EXECTIME_STRUCT(exectime_estimate, );
    XT_TRY(exectime_store_expect(self->store, backend, &self->model.blocks[number].op, &estimate));
    *ns = estimate.basis == EXECTIME_BASIS_MEASURED ? estimate.cost_ns : -1;
    return NULL;
}

static exectime_status *run(survey *self, const placement *where, const char *subject, bool parted)
{
    job *work = self->job;
    work->probes++;
    cli_note("measuring %s%s", subject, where->host_cache ? ", with the cache on the host" : "");
    return probe_run(&work->asked, &work->model, where, work->clock, &work->state, &self->whole,
                     parted ? &self->parted : NULL);
}

/* Blocks of one kind share a key in the store. For each token, each kind on that side gets one
 * sample: the mean time of its blocks, less `overhead`. */
static exectime_status *add_samples(const job *self, const placement *where, bool on_gpu,
                                    const probe_result *result, int64_t overhead)
{
    const layout *model = &self->model;
    for (const token_times *token = result->tokens; token < result->tokens + result->count; token++)
        for (size_t kind = 0; kind < model->block_count; kind++) {
            int64_t total = 0;
            int64_t count = 0;
            for (size_t i = kind; i < model->block_count; i++)
                if (model->blocks[i].kind == kind && where->on_gpu[i] == on_gpu) {
                    total += token->blocks[i];
                    count++;
                }
            if (!count)
                continue;
            int64_t ns = total / count;
            /* The overhead is an average, and may exceed the whole time of a small block. */
            ns = ns - overhead > ns / 8 ? ns - overhead : ns / 8;
            XT_TRY(exectime_store_record(self->store, backend_of(self, where, on_gpu),
                                         &model->blocks[kind].op, ns));
        }
    return NULL;
}

static int64_t time_on_gpu(const layout *model, const placement *where, const token_times *token)
{
    int64_t total = 0;
    for (size_t i = 0; i < model->block_count; i++)
        total += where->on_gpu[i] ? token->blocks[i] : 0;
    return total;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t median_on_gpu(const layout *model, const placement *where,
                             const probe_result *result)
{
    int64_t times[MOST_TIMED_TOKENS];
    for (size_t i = 0; i < result->count; i++)
        times[i] = time_on_gpu(model, where, &result->tokens[i]);
    qsort(times, result->count, sizeof *times, compare_times);
    return times[result->count / 2];
}

/* Stopping after a block costs a launch and a wait that a real run does not have. Running the same
 * blocks with and without stops tells how much, and it is taken off. */
static exectime_status *measure_gpu_blocks(survey *self, const placement *where)
{
    const job *work = self->job;
    XT_TRY(run(self, where, "blocks on the GPU", true));
    int64_t stops =
        (int64_t)self->parted.tokens->gpu_stops - (int64_t)self->whole.tokens->gpu_stops;
    int64_t added = median_on_gpu(&work->model, where, &self->parted) -
                    median_on_gpu(&work->model, where, &self->whole);
    XT_TRY(
        add_samples(work, where, true, &self->parted, stops > 0 && added > 0 ? added / stops : 0));
    return add_samples(work, where, false, &self->whole, 0);
}

/* Adds a block, with the attention blocks that must come along, if all of that fits. */
static bool try_to_add(const job *self, placement *where, size_t number)
{
    const layout *model = &self->model;
    placement larger = *where;
    larger.on_gpu[number] = true;
    for (size_t i = number; i < model->block_count && model->blocks[number].role == BLOCK_ATTENTION;
         i++)
        larger.on_gpu[i] |= model->blocks[i].role == BLOCK_ATTENTION;
    if (placement_bytes(model, &larger) > self->gpus[where->host_cache].capacity)
        return false;
    *where = larger;
    return true;
}

/* Adds as many blocks of these roles as fit, from the last layer back to the second. A GPU that is
 * mostly idle runs several times slower, so it must be as busy here as it will be in use. */
static void fill(const job *self, placement *where, block_role first, block_role last)
{
    const layout *model = &self->model;
    for (size_t i = model->block_count - 1; model->blocks[i].layer > model->blocks[1].layer; i--)
        if (model->blocks[i].role >= first && model->blocks[i].role <= last)
            try_to_add(self, where, i);
}

/* Puts on the GPU one block of as many unmeasured kinds as fit. */
static exectime_status *add_unmeasured(const job *self, placement *where, bool *found)
{
    bool taken[MOST_BLOCKS] = {0};
    *found = false;
    for (size_t i = self->model.block_count; i-- > 1;) {
        int64_t ns;
        bool *kind = &taken[self->model.blocks[i].kind];
        XT_TRY(look_up(self, backend_of(self, where, true), i, &ns));
        if (ns < 0 && !*kind && try_to_add(self, where, i))
            *found = *kind = true;
    }
    return NULL;
}

/* Blocks alternate between the sides. What a token takes beyond the blocks' own times is the cost
 * of the crossings. */
static exectime_status *measure_crossing(survey *self, bool host_cache)
{
    const job *work = self->job;
    const layout *model = &work->model;
    const char *gpu = work->gpus[host_cache].backend.text;
    uint64_t size = 2 * model->crossing_bytes;
    exectime_estimate estimate = EXECTIME_STRUCT(exectime_estimate, );
    XT_TRY(
        exectime_store_expect_transfer(work->store, work->cpu.text, gpu, size, false, &estimate));
    placement where = {.host_cache = host_cache};
    for (block_role role = BLOCK_ATTENTION;
         role <= BLOCK_OUTPUT && !placement_crossings(model, &where); role++)
        fill(work, &where, role, role);
    int64_t crossings = (int64_t)placement_crossings(model, &where);
    if (estimate.basis == EXECTIME_BASIS_MEASURED || !crossings)
        return NULL;
    int64_t explained = 0;
    for (size_t i = 0; i < model->block_count; i++) {
        int64_t ns = 0;
        if (where.on_gpu[i])
            XT_TRY(look_up(work, gpu, i, &ns));
        explained += ns;
    }
    XT_TRY(run(self, &where, "crossings", false));
    for (const token_times *token = self->whole.tokens;
         token < self->whole.tokens + self->whole.count; token++) {
        int64_t left = time_on_gpu(model, &where, token) - explained;
        int64_t ns = (token->copies + (left > 0 ? left : 0)) / crossings;
        XT_TRY(exectime_store_record_transfer(work->store, work->cpu.text, gpu, size, false, ns));
        XT_TRY(exectime_store_record_transfer(work->store, gpu, work->cpu.text, size, false, ns));
    }
    XT_TRY(add_samples(work, &where, false, &self->whole, 0));
    return exectime_store_save(work->store);
}

static exectime_status *measure_gpu(survey *self, bool host_cache)
{
    /* Each round measures a kind, unless the store has it marked as unsupported. */
    for (size_t round = 0; round < self->job->model.block_count; round++) {
        placement where = {.host_cache = host_cache};
        bool found;
        XT_TRY(add_unmeasured(self->job, &where, &found));
        if (!found)
            break;
        fill(self->job, &where, BLOCK_ATTENTION, BLOCK_OUTPUT);
        XT_TRY(measure_gpu_blocks(self, &where));
        XT_TRY(exectime_store_save(self->job->store));
    }
    return measure_crossing(self, host_cache);
}

/* Only for kinds of block that no earlier placement left on the CPU. */
static exectime_status *measure_cpu(survey *self)
{
    const placement nowhere = {0};
    for (size_t i = 0; i < self->job->model.block_count; i++) {
        int64_t ns;
        XT_TRY(look_up(self->job, self->job->cpu.text, i, &ns));
        if (ns >= 0)
            continue;
        XT_TRY(run(self, &nowhere, "blocks on the CPU", false));
        XT_TRY(add_samples(self->job, &nowhere, false, &self->whole, 0));
        return exectime_store_save(self->job->store);
    }
    return NULL;
}

exectime_status *job_measure(job *self)
{
    survey *all = calloc(1, sizeof *all);
    if (!all)
        return xt_no_memory();
    all->job = self;
    exectime_status *status = measure_gpu(all, false);
    if (!status)
        status = measure_gpu(all, true);
    if (!status)
        status = measure_cpu(all);
    free(all);
    return status;
}
