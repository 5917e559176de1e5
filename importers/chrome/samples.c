#include "importers/chrome/handover.h"

#include "libprofiler/base/error.h"
#include "store/model_hash.h"

#include <inttypes.h>

/* Its name, devices and model are given later, by xt_add_named. */
static const xt_workload_key workload = {"", "", 0};

typedef struct samples {
    const xt_run_rules *rules;
    uint64_t run_count;
    uint64_t warmup;
    xt_table *kept;
    xt_table cold; /* of the warm-up */
    uint64_t cold_samples;
} samples;

static exectime_status *add_op(void *user, const xt_timed_op *timed)
{
    samples *self = user;
    const xt_trace_span *span = &timed->span;
    const xt_trace_op *op = span->op;
    const xt_trace_device *to = span->destination;
    xt_key key = {{span->device->backend, span->device->name, to ? to->backend : op->name,
                   to ? to->name : "", to != NULL, op->quantized},
                  op->size,
                  op->shape,
                  op->bytes};
    bool cold = timed->run ? timed->run <= self->warmup : timed->runs_begun < self->warmup;
    self->cold_samples += cold;
    xt_table *table = cold ? &self->cold : self->kept;
    XT_TRY(xt_table_add_sample(table, &key, op->work, &timed->sample));
    /* What ran between runs would spoil the time per run. */
    if ((!timed->run && self->run_count) || span->was_queued_before ||
        (span->is_bookkeeping && span->device_ns < 0))
        return NULL;
    xt_layer_key layer = {span->label, to ? XT_TRANSFER_OP : op->name, key.series.backend,
                          key.series.device};
    return xt_workloads_add_sample(&table->workloads, &workload, &layer, &timed->sample,
                                   timed->is_wrapper ? 0 : op->work,
                                   timed->is_wrapper ? 0 : xt_key_bytes(&key));
}

static exectime_status *add_command(void *user, const xt_timed_op *timed, const xt_trace_op *op)
{
    samples *self = user;
    const xt_trace_span *span = &timed->span;
    xt_workload **workloads = &self->kept->workloads;
    if (timed->run <= self->warmup)
        return NULL;
    if (span->idle_ns)
        XT_TRY(xt_workloads_add_value(
            workloads, &workload, &(xt_metric_key){"idle", span->label, "", ""}, span->idle_ns, 1));
    if (span->destination)
        return NULL;
    const xt_metric_key kernel = {"kernel", span->label, op->name, span->op->name};
    return xt_workloads_add_value(workloads, &workload, &kernel, span->device_ns, 1);
}

static exectime_status *add_run(void *user, const xt_timed_run *run)
{
    samples *self = user;
    if (!run->ops && !self->rules->may_be_empty)
        return NULL;
    xt_table *table = run->number <= self->warmup ? &self->cold : self->kept;
    return xt_workloads_add_run(&table->workloads, &workload, run->latency_ns, run->ops != 0);
}

/* A language model's first run reads the prompt, at shapes that no later run has. */
static exectime_status *keep_unrepeated(const samples *self, uint64_t *entries, uint64_t *count)
{
    for (const xt_series *series = self->cold.series; series; series = series->hh.next) {
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next) {
            const xt_series *kept = xt_table_find(self->kept, &series->key);
            if (kept && xt_series_find(kept, entry->size, entry->shape))
                continue;
            XT_TRY(xt_table_add_stats(
                self->kept, &(xt_key){series->key, entry->size, entry->shape, entry->bytes},
                entry->work, &entry->stats));
            ++*entries;
            *count += entry->stats.count;
        }
    }
    return NULL;
}

static exectime_status *leave_out_warmup(samples *self, xt_file_reading *reading)
{
    const bool chosen = reading->options->warmup_runs;
    if (!self->kept->series && chosen)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "a warm-up of %" PRIu64
                        " leaves nothing: the number of whole runs is %" PRIu64,
                        self->warmup, self->run_count);
    if (!self->kept->series && !self->kept->workloads) {
        if (!self->run_count && !reading->ends_early)
            xt_warn(reading, "it has no %s event, so no run could be left out as warm-up",
                    self->rules->event);
        return xt_table_move(self->kept, &self->cold);
    }
    uint64_t entries = 0;
    uint64_t count = 0;
    if (!chosen)
        XT_TRY(keep_unrepeated(self, &entries, &count));
    if (entries)
        xt_warn(reading,
                "the first run is left out as warm-up, but for %" PRIu64 " of its samples, whose "
                "shapes never recur; these may include the cost of warming up",
                count);
    reading->warmup_runs = self->warmup;
    reading->warmup_samples = self->cold_samples - count;
    return NULL;
}

static void warn_of_folding(const xt_table *table, const xt_file_reading *reading)
{
    uint64_t folded = 0;
    for (const xt_layer *layer = table->workloads ? table->workloads->layers : NULL; layer;
         layer = layer->hh.next)
        folded += strcmp(layer->key.label, XT_FOLDED_LABEL) == 0 ? layer->stats.times.count : 0;
    if (folded)
        xt_warn(reading,
                "it is past the limit of %d layers, so %" PRIu64 " samples have the label \"%s\"",
                XT_MAX_LAYERS, folded, XT_FOLDED_LABEL);
}

/* Names of nodes can change from one process to the next, but not how many each op has. */
static uint64_t hash_nodes(const xt_table *table)
{
    uint64_t sum = 0;
    for (const xt_layer *layer = table->workloads ? table->workloads->layers : NULL; layer;
         layer = layer->hh.next)
        sum += xt_hash_part(layer->key.op);
    return sum;
}

exectime_status *xt_hand_over_samples(xt_chrome_timeline *timeline, const xt_run_rules *rules,
                                      uint64_t run_count, xt_file_reading *reading)
{
    const uint64_t chosen = reading->options->warmup_runs;
    samples self = {rules, run_count, .kept = &reading->contents.table};
    self.warmup = !chosen ? rules->first_is_cold : chosen == EXECTIME_NO_WARMUP ? 0 : chosen;
    exectime_status *status = xt_chrome_timeline_visit(
        timeline, &(xt_chrome_timeline_visitor){add_op, add_run, &self, add_command});
    if (!status)
        status = leave_out_warmup(&self, reading);
    if (!status)
        warn_of_folding(self.kept, reading);
    reading->model_hash =
        timeline->catalog.model_hash + (rules->layers_are_nodes ? hash_nodes(self.kept) : 0);
    xt_table_release(&self.cold);
    return status;
}
