/* The report's series and entries. */
#include "analysis/report/entry_data.h"

#include "analysis/report/data.h"
#include "analysis/shared/key_text.h"
#include "analysis/shared/layer_rows.h"
#include "analysis/shared/op_kinds.h"
#include "analysis/shared/sums.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"

#include <math.h>

/* A light entry may be timed too coarsely, or only pretend to move data. */
#define LEAST_SHARE_OF_A_ROOF 0.002

static json_object *entry_json(const xt_entry *entry)
{
    const xt_stats *stats = &entry->stats;
    const int64_t numbers[] = {(int64_t)entry->size,
                               (int64_t)stats->count,
                               stats->total_ns,
                               stats->self_ns,
                               stats->min_ns,
                               xt_stats_percentile(stats, 10),
                               xt_stats_percentile(stats, 50),
                               xt_stats_percentile(stats, 90),
                               stats->max_ns,
                               (int64_t)entry->work};
    json_object *array = xt_report_numbers(numbers, XT_LENGTH(numbers));
    if (entry->shape[0])
        xt_json_put_text(&array, NULL, entry->shape);
    return array;
}

/* Each size's median over all its shapes: what queries by size draw their line through. */
static exectime_status *put_knots(json_object **series, const xt_row *rows, size_t count)
{
    json_object *knots = json_object_new_array();
    xt_stats merged = {0};
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < count && rows[i].entry; i++) {
        const xt_entry *next = i + 1 < count ? rows[i + 1].entry : NULL;
        status = xt_stats_merge(&merged, &rows[i].entry->stats);
        if (status || (next && next->size == rows[i].entry->size))
            continue;
        const int64_t knot[] = {(int64_t)rows[i].entry->size, xt_stats_percentile(&merged, 50)};
        xt_json_put(&knots, NULL, xt_report_numbers(knot, XT_LENGTH(knot)));
        xt_stats_reset(&merged);
    }
    xt_stats_release(&merged);
    xt_json_put(series, "knots", knots);
    return status;
}

/* In the order of the entries, so that each series takes the next entry_count of them. */
static exectime_status *write_series(const xt_table *table, const xt_row *rows, size_t count,
                                     xt_output *output)
{
    xt_table sums = {0};
    xt_device_total *wholes = NULL;
    exectime_status *status = xt_table_sum_by_op(table, &sums);
    if (!status)
        status = xt_device_totals_new(&sums, table->workloads, &wholes);
    xt_json_lines lines = xt_report_begin_data(output, "series");
    for (size_t at = 0; !status && at < count;) {
        const xt_series *sum = xt_table_find(&sums, &rows[at].series->key);
        size_t entry_count = HASH_COUNT(rows[at].series->entries);
        exectime_entry described = xt_row_describe((xt_row){sum, sum->entries});
        json_object *object = xt_entry_to_json(&described, true);
        xt_json_put_integer(&object, "whole", (int64_t)xt_device_total_of(wholes, sum)->rank);
        xt_json_put_bool(&object, "computes", described.op && xt_op_computes(described.op));
        xt_json_put_bool(&object, "idle_wrapper",
                         xt_is_idle_wrapper((double)described.self_ns, (double)described.total_ns,
                                            xt_device_total_of(wholes, sum)->self_ns));
        xt_json_put_integer(&object, "entry_count", (int64_t)entry_count);
        status = put_knots(&object, rows + at, entry_count);
        xt_json_lines_add(&lines, object);
        at += entry_count ? entry_count : 1;
    }
    xt_report_end_data(&lines);
    xt_device_totals_free(wholes);
    xt_table_release(&sums);
    return status;
}

exectime_status *xt_report_write_entries(const xt_table *table, xt_output *output)
{
    xt_row *rows;
    size_t count;
    XT_TRY(xt_table_rows(table, &rows, &count));
    xt_json_lines lines = xt_report_begin_data(output, "entries");
    for (size_t i = 0; i < count; i++)
        if (rows[i].entry)
            xt_json_lines_add(&lines, entry_json(rows[i].entry));
    xt_report_end_data(&lines);
    exectime_status *status = write_series(table, rows, count, output);
    free(rows);
    return status;
}

static void write_roof(const xt_series *series, double device_ns, xt_json_lines *lines)
{
    double work_per_ns = 0, bytes_per_ns = 0;
    for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next) {
        double ns = (double)xt_stats_percentile(&entry->stats, 50);
        if (ns <= 0 || (double)entry->stats.self_ns < LEAST_SHARE_OF_A_ROOF * device_ns)
            continue;
        work_per_ns = fmax(work_per_ns, (double)entry->work / ns);
        bytes_per_ns = fmax(bytes_per_ns, (double)xt_entry_bytes(entry) / ns);
    }
    if (work_per_ns + bytes_per_ns <= 0)
        return;
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "backend", series->key.backend);
    xt_json_put_text(&object, "device", series->key.device);
    xt_json_put_text(&object, "op", series->key.name);
    xt_json_put(&object, "flops", xt_json_fraction(2 * work_per_ns));
    xt_json_put(&object, "bytes", xt_json_fraction(bytes_per_ns));
    xt_json_lines_add(lines, object);
}

exectime_status *xt_report_write_roofs(const xt_table *table, xt_output *output)
{
    xt_device_total *wholes;
    exectime_status *status = xt_device_totals_new(table, NULL, &wholes);
    xt_json_lines lines = xt_report_begin_data(output, "roofs");
    for (const xt_series *series = table->series; series && !status; series = series->hh.next)
        if (!series->key.transfer && xt_op_computes(series->key.name))
            write_roof(series, xt_device_total_of(wholes, series)->self_ns, &lines);
    xt_report_end_data(&lines);
    xt_device_totals_free(wholes);
    return status;
}
