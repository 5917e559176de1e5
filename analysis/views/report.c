/* The data go into the page as JSON arrays, written an item at a time. page/model.js reads them. */
#include "analysis/views/report.h"

#include "analysis/views/change_json.h"
#include "analysis/views/entry_json.h"
#include "analysis/views/summary.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/escape.h"
#include "store/estimate/size_index.h"

#define DATA_MARKER "<!-- data -->"

enum { MOST_CHANGES_OF_A_KIND = 1000 };

typedef struct array_writer {
    FILE *stream;
    size_t count;
} array_writer;

static array_writer begin_array(FILE *stream, const char *name)
{
    fprintf(stream, "<script type=\"application/json\" id=\"%s-data\">[", name);
    return (array_writer){.stream = stream};
}

static void end_array(const array_writer *array)
{
    fputs("]</script>\n", array->stream);
}

/* Releases the item. No '<' is written, so no name can end the script or begin a comment. */
static exectime_status *write_item(array_writer *array, json_object *item)
{
    const char *text = item ? json_object_to_json_string_ext(item, JSON_C_TO_STRING_PLAIN) : NULL;
    exectime_status *status = text ? NULL : xt_no_memory();
    fputs(array->count++ ? ",\n" : "", array->stream);
    for (; text && *text; text++) {
        if (*text == '<')
            fputs("\\u003c", array->stream);
        else
            putc_unlocked(*text, array->stream);
    }
    json_object_put(item);
    return status;
}

static json_object *numbers_json(const int64_t *numbers, size_t count)
{
    json_object *array = json_object_new_array_ext((int)count + 1);
    for (size_t i = 0; array && i < count; i++)
        json_object_array_add(array, json_object_new_int64(numbers[i]));
    return array;
}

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
                               stats->max_ns};
    json_object *array = numbers_json(numbers, XT_LENGTH(numbers));
    if (array && entry->shape[0])
        json_object_array_add(array, json_object_new_string(entry->shape));
    return array;
}

static exectime_status *write_entries(const xt_table *table, FILE *stream)
{
    xt_row *rows;
    size_t count;
    XT_TRY(xt_table_rows(table, &rows, &count));
    array_writer array = begin_array(stream, "entries");
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < count; i++)
        if (rows[i].entry)
            status = write_item(&array, entry_json(rows[i].entry));
    end_array(&array);
    free(rows);
    return status;
}

/* The sizes and times that queries draw their line through. */
static json_object *knots_json(xt_size_index *index)
{
    json_object *knots = json_object_new_array_ext((int)index->size_count + 1);
    for (const xt_size_point *point = NULL; knots && (point = xt_size_index_next(index, point));) {
        const int64_t knot[] = {(int64_t)point->size, point->times.ns};
        json_object_array_add(knots, numbers_json(knot, XT_LENGTH(knot)));
    }
    return knots;
}

static exectime_status *write_one_series(array_writer *array, const xt_series *series, xt_row sum,
                                         const xt_device_total *wholes)
{
    xt_size_index index = {0};
    exectime_status *status = xt_size_index_build(&index, series);
    exectime_entry described = xt_row_describe(sum);
    json_object *object = status ? NULL : xt_entry_json(&described, true);
    if (object) {
        xt_json_add_number(object, "whole", (int64_t)xt_device_total_of(wholes, series)->rank,
                           true);
        xt_json_add_number(object, "entry_count", HASH_COUNT(series->entries), true);
        json_object_object_add(object, "knots", knots_json(&index));
    }
    xt_size_index_release(&index);
    return status ? status : write_item(array, object);
}

/* In the order of their keys, as the entries are, so each series takes the next entry_count. */
static exectime_status *write_series(const xt_table *table, FILE *stream)
{
    xt_table sums = {0};
    xt_device_total *wholes = NULL;
    xt_row *rows = NULL;
    size_t count = 0;
    exectime_status *status = xt_table_sum_by_op(table, &sums);
    if (!status)
        status = xt_device_totals_new(&sums, &wholes);
    if (!status)
        status = xt_table_rows(&sums, &rows, &count);
    array_writer array = begin_array(stream, "series");
    for (size_t i = 0; !status && i < count; i++)
        status =
            write_one_series(&array, xt_table_find(table, &rows[i].series->key), rows[i], wholes);
    end_array(&array);
    free(rows);
    xt_device_totals_free(wholes);
    xt_table_release(&sums);
    return status;
}

static const char *const kind_names[] = {
    [XT_REGRESSION] = "regression", [XT_IMPROVEMENT] = "improvement",
    [XT_ADDED] = "added",           [XT_REMOVED] = "removed",
    [XT_MINOR] = "minor",           [XT_UNJUDGED] = "unjudged",
    [XT_UNCHANGED] = "unchanged"};

static json_object *labelled_change_json(const xt_change *change)
{
    json_object *object = xt_change_json(change);
    if (object)
        xt_json_add_text(object, "change", kind_names[change->kind]);
    return object;
}

static exectime_status *write_changes(const xt_comparison *comparison, FILE *stream)
{
    array_writer array = begin_array(stream, "changes");
    size_t written[XT_CHANGE_KINDS] = {0};
    for (size_t i = 0; comparison && i < comparison->change_count; i++) {
        const xt_change *change = &comparison->changes[i];
        if (change->kind != XT_UNCHANGED && written[change->kind]++ < MOST_CHANGES_OF_A_KIND)
            XT_TRY(write_item(&array, labelled_change_json(change)));
    }
    end_array(&array);
    return NULL;
}

static json_object *device_changes_json(const xt_comparison *comparison)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; array && i < comparison->device_change_count; i++) {
        const xt_device_change *change = &comparison->device_changes[i];
        json_object *object = json_object_new_object();
        if (!object)
            break;
        xt_json_add_text(object, "backend", change->backend);
        xt_json_add_text(object, "old_device", change->old_device);
        xt_json_add_text(object, "new_device", change->new_device);
        json_object_array_add(array, object);
    }
    return array;
}

/* A file's name need not be UTF-8, as the page must. */
static void add_file_name(json_object *object, const char *field, const char *name)
{
    char *escaped = xt_escape_text(name);
    xt_json_add_text(object, field, escaped ? escaped : "");
    free(escaped);
}

static json_object *about_json(const xt_report *report)
{
    const xt_comparison *comparison = report->comparison;
    json_object *object = json_object_new_object();
    if (!object)
        return NULL;
    add_file_name(object, "name", report->name);
    xt_json_add_text(object, "version", exectime_version());
    if (!comparison)
        return object;
    add_file_name(object, "baseline", report->baseline_name);
    xt_json_add_text(object, "verdict", xt_verdict_name(comparison->verdict));
    xt_json_add_number(object, "old_total_ns", comparison->old_total_ns, true);
    xt_json_add_number(object, "new_total_ns", comparison->new_total_ns, true);
    for (size_t kind = 0; kind < XT_CHANGE_KINDS; kind++)
        xt_json_add_number(object, kind_names[kind], (int64_t)comparison->counts[kind], true);
    json_object_object_add(object, "device_changes", device_changes_json(comparison));
    return object;
}

static exectime_status *write_data(const xt_report *report, FILE *stream)
{
    array_writer about = begin_array(stream, "about");
    XT_TRY(write_item(&about, about_json(report)));
    end_array(&about);
    XT_TRY(write_series(report->table, stream));
    XT_TRY(write_entries(report->table, stream));
    return write_changes(report->comparison, stream);
}

exectime_status *xt_report_write(const xt_report *report, FILE *stream)
{
    for (const char *const *line = xt_report_page; *line; line++) {
        if (strcmp(*line, DATA_MARKER) == 0)
            XT_TRY(write_data(report, stream));
        else
            fprintf(stream, "%s\n", *line);
    }
    return NULL;
}
