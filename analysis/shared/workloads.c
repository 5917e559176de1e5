#include "analysis/shared/workloads.h"

#include "analysis/shared/output.h"
#include "analysis/shared/typical.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"
#include "store/store.h"

/* So that fractions which add up to a whole number give that number. */
#define ROUNDING 1e-3

exectime_status *xt_private_copy(exectime_store *store, const char *workload, exectime_store **copy)
{
    const exectime_selection selection = EXECTIME_STRUCT(exectime_selection, .workload = workload);
    return exectime_store_select(store, &selection, copy);
}

int64_t xt_per_run_ns(const xt_workload *workload, int64_t total_ns)
{
    return workload->timed_runs ? total_ns / (int64_t)workload->timed_runs : -1;
}

static int64_t percentile(const xt_stats *stats, unsigned percent)
{
    return stats->count ? xt_stats_percentile(stats, percent) : -1;
}

xt_workload_row xt_workload_row_of(const xt_workload *workload)
{
    xt_workload_row row = {.source = workload,
                           .peak_bytes =
                               percentile(xt_workload_values(workload, "peak_bytes"), 100),
                           .conditions = xt_workload_conditions(workload)};
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        const xt_stats *times = &layer->stats.times;
        row.self_ns = xt_add_ns(row.self_ns, times->self_ns);
        row.ops_ns += xt_layer_per_run(workload, layer).self_ns;
        if (!layer->key.label[0])
            row.unlabelled_ns = xt_add_ns(row.unlabelled_ns, times->self_ns);
        if (strcmp(layer->key.label, XT_FOLDED_LABEL) == 0)
            row.folded_samples = xt_add_count(row.folded_samples, times->count);
    }
    const xt_stats *latency = xt_workload_latency(workload);
    const xt_stats *measured = xt_workload_values(workload, XT_MEASURED_LATENCY);
    uint64_t slowed_runs =
        workload->latency.count ? xt_workload_values(workload, XT_SLOWED_LATENCY)->count : 0;
    row.about = EXECTIME_STRUCT(
        exectime_workload, .name = workload->key.name, .devices = workload->key.devices,
        .runs = xt_add_count(measured->count ? measured->count : latency->count, slowed_runs),
        .timed_runs = workload->timed_runs, .median_ns = percentile(latency, 50),
        .p90_ns = percentile(latency, 90), .p99_ns = percentile(latency, 99),
        .min_ns = percentile(latency, 0), .max_ns = percentile(latency, 100),
        .mean_ns = latency->count ? latency->total_ns / (int64_t)latency->count : -1,
        .ops_ns = workload->timed_runs ? xt_ns_from_double(row.ops_ns + ROUNDING) : -1);
    /* Ops that overlap, or were timed in other runs, can add up to more than a run. */
    bool known = row.about.ops_ns >= 0 && row.about.mean_ns >= row.about.ops_ns;
    known &= !measured->count || row.conditions.unwaited_ns >= 0;
    row.outside_ns = known ? row.about.mean_ns - row.about.ops_ns : -1;
    return row;
}

static int compare_workloads(const void *left, const void *right)
{
    const xt_workload_row *a = left;
    const xt_workload_row *b = right;
    return xt_workload_key_compare(&a->source->key, &b->source->key);
}

exectime_status *xt_workload_rows(const xt_table *table, xt_workload_row **rows, size_t *count)
{
    *count = 0;
    if (!(*rows = calloc(HASH_COUNT(table->workloads) + 1, sizeof **rows)))
        return xt_no_memory();
    for (const xt_workload *workload = table->workloads; workload; workload = workload->hh.next)
        (*rows)[(*count)++] = xt_workload_row_of(workload);
    qsort(*rows, *count, sizeof **rows, compare_workloads);
    return NULL;
}

bool xt_workload_remark(const xt_workload_row *row, xt_remark remark, char text[XT_REMARK_SIZE])
{
    const xt_conditions *conditions = &row->conditions;
    if (remark == XT_WAS_SLOWED) {
        stpcpy(text, "The latency includes the cost of timing the ops.");
        return conditions->slowed;
    }
    if (remark == XT_HAS_MEANS) {
        stpcpy(text, "Only mean times are known, not how they scatter.");
        return conditions->means;
    }
    int length = snprintf(text, XT_REMARK_SIZE,
                          "The machine was busy: runs waited for a core %s of the time. ",
                          xt_share_text(conditions->waited_share, 1).text);
    snprintf(
        text + length, XT_REMARK_SIZE - (size_t)length,
        conditions->unwaited_ns < 0 ? "The latency includes that, and the ops' times do not."
                                    : "With that they took %s; these times are without it.",
        xt_known_duration_text(percentile(xt_workload_values(row->source, XT_MEASURED_LATENCY), 50))
            .text);
    return conditions->busy;
}

static int compare_contexts(const void *left, const void *right)
{
    const xt_token_time *a = left;
    const xt_token_time *b = right;
    return (a->context > b->context) - (a->context < b->context);
}

size_t xt_token_times(const xt_workload *workload, xt_token_time times[XT_MOST_CONTEXTS])
{
    size_t count = 0;
    for (const xt_metric *metric = workload->metrics; metric && count < XT_MOST_CONTEXTS;
         metric = metric->hh.next)
        if (strcmp(metric->key.name, "token") == 0)
            times[count++] = (xt_token_time){strtoll(metric->key.detail, NULL, 10),
                                             percentile(&metric->values, 50), metric->values.count};
    qsort(times, count, sizeof *times, compare_contexts);
    return count;
}

static json_object *tokens_json(const xt_workload *workload)
{
    xt_token_time times[XT_MOST_CONTEXTS];
    size_t count = xt_token_times(workload, times);
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++) {
        json_object *object = json_object_new_object();
        xt_json_put_integer(&object, "context", times[i].context);
        xt_json_put_integer(&object, "median_ns", times[i].median_ns);
        xt_json_put_integer(&object, "count", (int64_t)times[i].count);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

static void put_conditions(json_object **object, const xt_conditions *conditions)
{
    xt_json_put_bool(object, "busy", conditions->busy);
    if (conditions->gauged)
        xt_json_put(object, "waited_share", xt_json_fraction(conditions->waited_share));
    else
        xt_json_put_null(object, "waited_share");
    xt_json_put_known(object, "unwaited_ns", conditions->unwaited_ns);
    xt_json_put_known(object, "reference_ns", conditions->reference_ns);
    xt_json_put_bool(object, "slowed", conditions->slowed);
    xt_json_put_bool(object, "means", conditions->means);
    xt_json_put_integer(object, "skipped_runs", (int64_t)conditions->skipped_runs);
}

json_object *xt_workload_to_json(const xt_workload_row *row)
{
    const exectime_workload *about = &row->about;
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "workload", about->name);
    xt_json_put_integer(&object, "runs", (int64_t)about->runs);
    xt_json_put_known(&object, "median_ns", about->median_ns);
    xt_json_put_known(&object, "p90_ns", about->p90_ns);
    xt_json_put_known(&object, "ops_ns", about->ops_ns);
    xt_json_put_known(&object, "outside_ops_ns", row->outside_ns);
    xt_json_put_known(&object, "mean_ns", about->mean_ns);
    xt_json_put_known(&object, "min_ns", about->min_ns);
    xt_json_put_known(&object, "p99_ns", about->p99_ns);
    xt_json_put_known(&object, "max_ns", about->max_ns);
    xt_json_put_integer(&object, "timed_runs", (int64_t)about->timed_runs);
    xt_json_put_integer(&object, "folded_samples", (int64_t)row->folded_samples);
    xt_json_put_text(&object, "devices", about->devices);
    put_conditions(&object, &row->conditions);
    xt_json_put_known(&object, "peak_bytes", row->peak_bytes);
    xt_json_put_known(&object, "items", percentile(xt_workload_values(row->source, "items"), 50));
    xt_json_put(&object, "tokens", tokens_json(row->source));
    return object;
}

static exectime_status *visit_workload(const xt_workload_row *row, exectime_workload_fn visit,
                                       void *user)
{
    XT_TRY(visit(user, &row->about, NULL));
    xt_layer_rows layers;
    exectime_status *status = xt_layer_rows_of(row->source, &(xt_layer_choice){0}, &layers);
    for (size_t i = 0; !status && i < layers.count; i++)
        status = visit(user, &row->about, &layers.items[i].layer);
    xt_layer_rows_release(&layers);
    return status;
}

exectime_status *exectime_store_visit_workloads(exectime_store *store, exectime_workload_fn visit,
                                                void *user)
{
    if (!store || !visit)
        return xt_null_argument(__func__);
    exectime_store *copy;
    XT_TRY(xt_private_copy(store, NULL, &copy));
    xt_workload_row *rows;
    size_t count;
    exectime_status *status = xt_workload_rows(&copy->table, &rows, &count);
    for (size_t i = 0; !status && i < count; i++)
        status = visit_workload(&rows[i], visit, user);
    free(rows);
    exectime_store_free(copy);
    return status;
}
