/* Races the shortlist. The budget holds one placement at a time, so each turn loads its own, with
 * the context and the batch size that llama.cpp's programs would have, and frees it again. */
#include "integrations/ggml/llama/job.h"
#include "libprofiler/base/clock.h"
#include "tools/cli/cli.h"

#include <exectime/estimate.h>
#include <exectime/race.h>

#include <inttypes.h>
#include <stdlib.h>

#define MOST_TURN_NS XT_SECOND
#define LEAST_TIMED_TOKENS 3

static exectime_status *next_token(void *user)
{
    return generator_next(user);
}

static int compare_laps(const void *first, const void *second)
{
    int64_t a = ((const exectime_lap *)first)->ns;
    int64_t b = ((const exectime_lap *)second)->ns;
    return (a > b) - (a < b);
}

static exectime_status *time_median_token(exectime_backend *clock, generator *model,
                                          exectime_lap *median)
{
    XT_TRY(generator_warm_up(next_token, model));
    exectime_entrant entrant =
        EXECTIME_STRUCT(exectime_entrant, .backend = clock, .work = next_token, .user = model);
    exectime_lap laps[MOST_TIMED_TOKENS];
    size_t count = 0;
    int64_t end_ns = xt_now_ns() + MOST_TURN_NS;
    while (count < MOST_TIMED_TOKENS && (count < LEAST_TIMED_TOKENS || xt_now_ns() < end_ns))
        XT_TRY(exectime_time_lap(&entrant, &laps[count++]));
    qsort(laps, count, sizeof *laps, compare_laps);
    *median = laps[count / 2];
    return NULL;
}

/* The rounds before the first only tell the race how long a token takes, which is not worth
 * loading the model for. */
static exectime_status *take_turn(job *self, const candidate *entrant, const exectime_turn *turn,
                                  exectime_lap *lap)
{
    exectime_lap token = {.ns = entrant->predicted_ns};
    if (turn->round) {
        generator model;
        exectime_status *status =
            generator_open(&self->asked, &entrant->flags, runtime_context_params(&self->asked),
                           &self->state, &model);
        if (!status)
            status = time_median_token(self->clock, &model, &token);
        generator_close(&model);
        XT_TRY(status);
    }
    int64_t calls = (int64_t)turn->calls;
    *lap = (exectime_lap){token.ns * calls, token.cpu_ns * calls, token.waited_ns * calls, true};
    return NULL;
}

/* The driver may have no room for a placement that fits the budget. The others then race on. */
static exectime_status *run_turns(job *self, const shortlist *list, exectime_race *race)
{
    for (size_t left = list->count;;) {
        exectime_turn turn;
        XT_TRY(exectime_race_next(race, xt_now_ns(), &turn));
        if (turn.step == EXECTIME_RACE_DONE)
            return NULL;
        const candidate *entrant = &list->items[turn.entrant];
        cli_progress("round %" PRIu64 ": %s", turn.round, entrant->name);
        exectime_lap lap;
        exectime_status *status = take_turn(self, entrant, &turn, &lap);
        if (!status) {
            XT_TRY(exectime_race_record(race, &lap));
            continue;
        }
        if (!--left)
            return status;
        cli_warn("\"%s\" is out of the race: %s", entrant->name, exectime_status_message(status));
        exectime_status_free(status);
        exectime_race_withdraw(race, turn.entrant);
    }
}

static exectime_status *run_race(job *self, shortlist *list)
{
    cli_note("racing %zu placement%s", list->count, list->count == 1 ? "" : "s");
    self->raced = true;
    exectime_race_options options =
        EXECTIME_STRUCT(exectime_race_options, .max_ns = list->count > 1 ? self->race_ns : 1);
    exectime_race *race;
    XT_TRY(exectime_race_new(list->count, &options, &race));
    exectime_status *status = run_turns(self, list, race);
    cli_progress_end();
    for (size_t i = 0; i < list->count && !status; i++) {
        exectime_standing standing;
        status = exectime_race_standing(race, i, &standing);
        list->items[i].measured_ns = status ? 0 : standing.median_ns;
    }
    exectime_race_free(race);
    return status;
}

/* Times from different races never met the same machine, so a result is stored under the whole
 * race: the model's blocks, the context and every entrant. */
static uint32_t fingerprint_race(const job *self, const shortlist *list)
{
    uint32_t hash = fingerprint(0, &self->asked.context_size, sizeof self->asked.context_size);
    for (size_t i = 0; i < self->model.block_count; i++)
        hash = fingerprint(hash, &self->model.blocks[i].op.size, sizeof(uint64_t));
    for (size_t i = 0; i < list->count; i++)
        hash = fingerprint(hash, &list->items[i].fingerprint, sizeof(uint32_t));
    return hash;
}

typedef struct result_key {
    exectime_op op;
    char variant[160];
} result_key;

static const exectime_op *make_key(const job *self, const shortlist *list, size_t number,
                                   result_key *key)
{
    key->op = self->model.blocks[0].op;
    snprintf(key->variant, sizeof key->variant, "%s race=%08" PRIx32 " entrant=%zu",
             key->op.variant, fingerprint_race(self, list), number);
    key->op.name = "token";
    key->op.variant = key->variant;
    return &key->op;
}

static exectime_status *recall(const job *self, shortlist *list)
{
    for (size_t i = 0; i < list->count; i++) {
        result_key key;
        exectime_estimate estimate = EXECTIME_STRUCT(exectime_estimate, );
        XT_TRY(exectime_store_expect(self->store, self->gpus[0].backend.text,
                                     make_key(self, list, i, &key), &estimate));
        if (estimate.basis == EXECTIME_BASIS_MEASURED)
            list->items[i].measured_ns = estimate.cost_ns;
    }
    return NULL;
}

static exectime_status *remember(const job *self, const shortlist *list)
{
    for (size_t i = 0; i < list->count; i++) {
        result_key key;
        XT_TRY(exectime_store_record(self->store, self->gpus[0].backend.text,
                                     make_key(self, list, i, &key), list->items[i].measured_ns));
    }
    return exectime_store_save(self->store);
}

static bool all_are_measured(const shortlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].measured_ns)
            return false;
    return true;
}

static int compare_results(const void *first, const void *second)
{
    int64_t a = ((const candidate *)first)->measured_ns;
    int64_t b = ((const candidate *)second)->measured_ns;
    return a && b ? (a > b) - (a < b) : !a - !b;
}

exectime_status *job_race(job *self, shortlist *list)
{
    XT_TRY(recall(self, list));
    if (!all_are_measured(list)) {
        XT_TRY(run_race(self, list));
        if (all_are_measured(list))
            XT_TRY(remember(self, list));
    }
    qsort(list->items, list->count, sizeof *list->items, compare_results);
    while (list->count > 1 && !list->items[list->count - 1].measured_ns)
        list->count--;
    return NULL;
}
