/* A comparison as JSON, written an item at a time. */
#include "analysis/compare/diff.h"
#include "analysis/shared/key_text.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/json_put.h"

#include <inttypes.h>

const char *xt_verdict_name(exectime_verdict verdict)
{
    static const char *const names[] = {
        [EXECTIME_VERDICT_PASS] = "pass",
        [EXECTIME_VERDICT_REGRESSION] = "regression",
        [EXECTIME_VERDICT_NOTHING_IN_COMMON] = "nothing_in_common",
        [EXECTIME_VERDICT_TOO_FEW_SAMPLES] = "too_few_samples",
        [EXECTIME_VERDICT_TOO_NOISY] = "too_noisy",
    };
    return names[verdict];
}

const char *xt_change_kind_name(xt_change_kind kind)
{
    static const char *const names[] = {
        [XT_REGRESSION] = "regression", [XT_IMPROVEMENT] = "improvement",
        [XT_ADDED] = "added",           [XT_REMOVED] = "removed",
        [XT_MINOR] = "minor",           [XT_UNJUDGED] = "unjudged",
        [XT_UNCHANGED] = "unchanged"};
    return names[kind];
}

json_object *xt_change_to_json(const xt_change *change)
{
    exectime_entry entry = xt_row_describe(xt_change_row(change));
    json_object *object = xt_entry_key_to_json(&entry, false);
    xt_json_put_known(&object, "old_ns", change->old_ns);
    xt_json_put_known(&object, "new_ns", change->new_ns);
    xt_json_put_integer(&object, "lost_ns", change->lost_ns);
    return object;
}

json_object *xt_run_change_to_json(const xt_run_change *change)
{
    static const exectime_workload absent = {.median_ns = -1, .p90_ns = -1, .ops_ns = -1};
    const exectime_workload *before = change->before ? &change->before->about : &absent;
    const exectime_workload *after = change->after ? &change->after->about : &absent;
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "workload", xt_run_change_name(change));
    xt_json_put_known(&object, "old_ns", before->median_ns);
    xt_json_put_known(&object, "new_ns", after->median_ns);
    const xt_latency_change *run = &change->latency;
    xt_json_put_text(&object, "change",
                     run->slow_tail   ? "slow_tail"
                     : run->too_noisy ? "too_noisy"
                                      : xt_change_kind_name(run->kind));
    xt_json_put_text(&object, "summary", xt_run_change_text(change).text);
    xt_json_put_bool(&object, "fails", change->fails);
    xt_json_put_known(&object, "old_p90_ns", before->p90_ns);
    xt_json_put_known(&object, "new_p90_ns", after->p90_ns);
    xt_json_put_known(&object, "old_ops_ns", before->ops_ns);
    xt_json_put_known(&object, "new_ops_ns", after->ops_ns);
    xt_json_put_integer(&object, "old_runs", (int64_t)before->runs);
    xt_json_put_integer(&object, "new_runs", (int64_t)after->runs);
    xt_json_put_text(&object, "old_workload", before->name);
    xt_json_put_text(&object, "old_devices", before->devices);
    xt_json_put_text(&object, "devices", after->devices);
    xt_json_put_known(&object, "old_unwaited_ns", (int64_t)run->old_ns);
    xt_json_put_known(&object, "new_unwaited_ns", (int64_t)run->new_ns);
    if (change->blocks.count)
        xt_json_put(&object, "aligned_share", xt_json_fraction(xt_aligned_share(&change->blocks)));
    return object;
}

json_object *xt_slowed_layer_to_json(const xt_run_change *change, const xt_slowed_layer *layer,
                                     bool block)
{
    int64_t old_ns = xt_ns_from_double(layer->time.old_ns + 0.5);
    int64_t new_ns = xt_ns_from_double(layer->time.new_ns + 0.5);
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "workload", change->after->about.name);
    xt_json_put_text(&object, block ? "block" : "layer", layer->label);
    xt_json_put_integer(&object, "old_ns", old_ns);
    xt_json_put_integer(&object, "new_ns", new_ns);
    xt_json_put_integer(&object, "lost_ns", new_ns - old_ns);
    xt_json_put_text(&object, "devices", change->after->about.devices);
    return object;
}

static xt_json_lines begin_array(xt_output *output, const char *name)
{
    fprintf(output->stream, ",\n\"%s\": ", name);
    return (xt_json_lines){.output = output};
}

typedef struct loss {
    const xt_run_change *change;
    const xt_slowed_layer *layer;
} loss;

static int compare_losses(const void *left, const void *right)
{
    const loss *a = left;
    const loss *b = right;
    int order = xt_slowed_layer_compare(a->layer, b->layer);
    return order ? order : (a->change > b->change) - (a->change < b->change);
}

/* Those of all workloads, by the time lost. */
static void write_slowed(const xt_diff *diff, bool blocks, xt_output *output)
{
    size_t count = 0;
    for (size_t i = 0; i < diff->run_count; i++)
        count += (blocks ? diff->runs[i].parts.blocks : diff->runs[i].parts.layers).count;
    loss *losses = calloc(count + 1, sizeof *losses);
    if (!losses) {
        output->out_of_memory = true;
        return;
    }
    loss *next = losses;
    for (const xt_run_change *change = diff->runs; change < diff->runs + diff->run_count;
         change++) {
        const xt_slowed_list *list = blocks ? &change->parts.blocks : &change->parts.layers;
        for (size_t i = 0; i < list->count; i++)
            *next++ = (loss){change, &list->items[i]};
    }
    qsort(losses, count, sizeof *losses, compare_losses);
    xt_json_lines lines = begin_array(output, blocks ? "blocks" : "layers");
    for (const loss *each = losses; each < next; each++)
        xt_json_lines_add(&lines, xt_slowed_layer_to_json(each->change, each->layer, blocks));
    xt_json_lines_end(&lines);
    free(losses);
}

static void write_side_by_side(const xt_diff *diff, xt_output *output)
{
    xt_json_lines lines = begin_array(output, "side_by_side");
    for (const xt_run_change *change = diff->runs; change < diff->runs + diff->run_count; change++)
        for (size_t i = 0; i < change->blocks.count; i++) {
            json_object *one = xt_aligned_to_json(&change->blocks.blocks[i], 1);
            json_object *block = one ? json_object_get(json_object_array_get_idx(one, 0)) : NULL;
            json_object_put(one);
            xt_json_put_text(&block, "workload", xt_run_change_name(change));
            xt_json_lines_add(&lines, block);
        }
    xt_json_lines_end(&lines);
}

void xt_write_diff_json(const xt_diff *diff, xt_output *output)
{
    static const char *const fields[XT_UNCHANGED] = {[XT_REGRESSION] = "regressions",
                                                     [XT_IMPROVEMENT] = "improvements",
                                                     [XT_ADDED] = "added",
                                                     [XT_REMOVED] = "removed",
                                                     [XT_MINOR] = "minor",
                                                     [XT_UNJUDGED] = "unjudged"};
    const xt_comparison *entries = &diff->entries;
    fprintf(output->stream,
            "{\n\"verdict\": \"%s\",\n\"old_total_ns\": %" PRId64 ",\n\"new_total_ns\": %" PRId64,
            xt_verdict_name(diff->verdict), entries->old_total_ns, entries->new_total_ns);
    const xt_change *change = entries->changes;
    for (size_t kind = 0; kind < XT_LENGTH(fields); kind++) {
        xt_json_lines lines = begin_array(output, fields[kind]);
        for (size_t i = 0; i < entries->counts[kind]; i++)
            xt_json_lines_add(&lines, xt_change_to_json(change++));
        xt_json_lines_end(&lines);
    }
    xt_json_lines lines = begin_array(output, "workloads");
    for (size_t i = 0; i < diff->run_count; i++)
        xt_json_lines_add(&lines, xt_run_change_to_json(&diff->runs[i]));
    xt_json_lines_end(&lines);
    write_slowed(diff, false, output);
    write_slowed(diff, true, output);
    write_side_by_side(diff, output);
    if (!output->out_of_memory)
        fprintf(output->stream, ",\n\"added_ns\": %" PRId64 ",\n\"removed_ns\": %" PRId64 "\n}\n",
                entries->added_ns, entries->removed_ns);
}
