/* Two workloads side by side, as a table and as JSON. */
#include "analysis/align/side_by_side.h"
#include "analysis/shared/workloads.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/escape.h"
#include "libprofiler/base/json_put.h"
#include "libprofiler/base/sized.h"
#include "store/store.h"

#include <math.h>

enum { DEFAULT_TOP = 10, MOST_PARTS = 6 };

/* Of the larger side's time. A smaller difference gets no colour, and a part no row. */
#define NOTABLE_SHARE 0.01

static double difference_ns(const xt_aligned *row)
{
    return row->ns[XT_NEW_SIDE] - row->ns[XT_OLD_SIDE];
}

static bool is_notable(const xt_side_by_side *result, const xt_aligned *row)
{
    return fabs(difference_ns(row)) >=
           NOTABLE_SHARE * fmax(result->ns[XT_OLD_SIDE], result->ns[XT_NEW_SIDE]);
}

static void add_row(const xt_side_by_side *result, const xt_aligned *row, const char *indent,
                    xt_text_table *cells)
{
    for (int side = 0; side < XT_SIDES; side++)
        xt_text_table_add(
            cells, "%s",
            row->ns[side] > 0 ? xt_duration_text(xt_ns_from_double(row->ns[side])).text : "-");
    double difference = difference_ns(row);
    xt_text_table_add(cells, "%s%s", difference < 0 ? "-" : "+",
                      xt_duration_text(xt_ns_from_double(fabs(difference))).text);
    if (is_notable(result, row))
        xt_text_table_style(cells, difference < 0 ? XT_GREEN : XT_RED);
    bool both = row->ns[XT_OLD_SIDE] > 0 && row->ns[XT_NEW_SIDE] > 0;
    xt_text_table_add(cells, "%s",
                      both ? xt_factor_text(row->ns[XT_NEW_SIDE] / row->ns[XT_OLD_SIDE]).text : "");
    if (row->repeats > 1 && !indent[0])
        xt_text_table_add(cells, "%s (%zu)", row->name, row->repeats);
    else
        xt_text_table_add(cells, "%s%s", indent, row->name);
}

static void add_block(const xt_side_by_side *result, const xt_aligned *block, xt_text_table *cells)
{
    add_row(result, block, "", cells);
    for (size_t i = 0; block->part_count > 1 && i < block->part_count && i < MOST_PARTS; i++) {
        xt_aligned part = block->parts[i];
        part.name = strcmp(part.name, block->name) == 0 ? "(its other ops)" : part.name;
        if (is_notable(result, &part))
            add_row(result, &part, "  ", cells);
    }
}

void xt_side_by_side_write(const xt_side_by_side *result,
                           const exectime_side_by_side_options *options, xt_output *output)
{
    if (!result->count)
        return;
    char *old_title = xt_escape_text(options && options->old_title ? options->old_title : "Old");
    char *new_title = xt_escape_text(options && options->new_title ? options->new_title : "New");
    const xt_column columns[] = {{old_title, XT_RIGHT},
                                 {new_title, XT_RIGHT},
                                 {"Difference", XT_RIGHT},
                                 {"Ratio", XT_RIGHT},
                                 {"Block", XT_LEFT}};
    xt_text_table cells = {.columns = columns,
                           .column_count = XT_LENGTH(columns),
                           .out_of_memory = !old_title || !new_title};
    size_t top = options && options->top ? options->top : DEFAULT_TOP;
    xt_aligned rest = {.name = "(other blocks)"};
    for (size_t i = 0; i < result->folded_count; i++) {
        const xt_aligned *block = &result->folded[i];
        double ns = fmax(block->ns[XT_OLD_SIDE] / result->ns[XT_OLD_SIDE],
                         block->ns[XT_NEW_SIDE] / result->ns[XT_NEW_SIDE]);
        if (i < top && ns >= NOTABLE_SHARE / 10) {
            add_block(result, block, &cells);
            continue;
        }
        rest.repeats += block->repeats;
        for (int side = 0; side < XT_SIDES; side++)
            rest.ns[side] += block->ns[side];
    }
    if (rest.repeats)
        add_row(result, &rest, "", &cells);
    xt_output_table(output, &cells);
    free(old_title);
    free(new_title);
    const double *lost = result->unaligned_ns;
    fputs(output->markdown ? "\n" : "", output->stream);
    if (lost[XT_OLD_SIDE] > 0 || lost[XT_NEW_SIDE] > 0)
        xt_output_line(output, "Not aligned: %s of the time on the left, and %s on the right.",
                       xt_share_text(lost[XT_OLD_SIDE], result->ns[XT_OLD_SIDE]).text,
                       xt_share_text(lost[XT_NEW_SIDE], result->ns[XT_NEW_SIDE]).text);
    else
        xt_output_line(output, "All of the time is aligned.");
}

static json_object *row_json(const xt_aligned *row)
{
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "block", row->name);
    xt_json_put_integer(&object, "old_ns", xt_ns_from_double(row->ns[XT_OLD_SIDE]));
    xt_json_put_integer(&object, "new_ns", xt_ns_from_double(row->ns[XT_NEW_SIDE]));
    if (row->repeats > 1)
        xt_json_put_integer(&object, "repeats", (int64_t)row->repeats);
    return object;
}

json_object *xt_aligned_to_json(const xt_aligned *blocks, size_t count)
{
    json_object *array = json_object_new_array();
    for (size_t at = 0; array && at < count; at++) {
        const xt_aligned *block = &blocks[at];
        json_object *object = row_json(block);
        json_object *parts = json_object_new_array();
        for (size_t i = 0; block->part_count > 1 && i < block->part_count; i++)
            xt_json_put(&parts, NULL, row_json(&block->parts[i]));
        xt_json_put(&object, "parts", parts);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

void xt_side_by_side_put(json_object **object, const xt_side_by_side *result)
{
    xt_json_put(object, "side_by_side", xt_aligned_to_json(result->blocks, result->count));
    xt_json_put_integer(object, "old_unaligned_ns",
                        xt_ns_from_double(result->unaligned_ns[XT_OLD_SIDE]));
    xt_json_put_integer(object, "new_unaligned_ns",
                        xt_ns_from_double(result->unaligned_ns[XT_NEW_SIDE]));
    xt_json_put(object, "aligned_share", xt_json_fraction(xt_aligned_share(result)));
}

static exectime_status *copy_one_workload(exectime_store *store, const char *name,
                                          exectime_store **copy)
{
    XT_TRY(xt_private_copy(store, name, copy));
    unsigned count = HASH_COUNT((*copy)->table.workloads);
    if (count == 1)
        return NULL;
    return xt_error(EXECTIME_ERROR_ARGUMENT, "it has %u workloads%s; choose one by name or device",
                    count, name ? " of that name" : "");
}

static exectime_status *write_pair(exectime_store *const copies[XT_SIDES], bool json,
                                   const exectime_side_by_side_options *options, xt_output *output)
{
    xt_side_by_side result;
    exectime_status *status = xt_side_by_side_of(copies[XT_OLD_SIDE]->table.workloads,
                                                 copies[XT_NEW_SIDE]->table.workloads, &result);
    if (!status && json) {
        json_object *object = json_object_new_object();
        xt_side_by_side_put(&object, &result);
        xt_output_json(output, object);
        putc('\n', output->stream);
    } else if (!status) {
        xt_side_by_side_write(&result, options, output);
    }
    xt_side_by_side_release(&result);
    return status;
}

exectime_status *exectime_store_side_by_side(exectime_store *old_store, exectime_store *new_store,
                                             const exectime_side_by_side_options *options,
                                             FILE *stream)
{
    if (!old_store || !new_store || !stream)
        return xt_null_argument(__func__);
    exectime_side_by_side_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_side_by_side_options"));
    const char *format = own.format ? own.format : "table";
    bool json = strcmp(format, "json") == 0;
    xt_output output = {
        .stream = stream, .colour = own.colour, .markdown = strcmp(format, "markdown") == 0};
    if (!json && !output.markdown && strcmp(format, "table") != 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "the format \"%s\" is not one of: table, markdown, json", format);
    exectime_store *copies[XT_SIDES] = {0};
    exectime_status *status = xt_error_within(
        copy_one_workload(old_store, own.old_workload, &copies[XT_OLD_SIDE]), "the old store");
    if (!status)
        status = xt_error_within(
            copy_one_workload(new_store, own.new_workload, &copies[XT_NEW_SIDE]), "the new store");
    if (!status)
        status = xt_output_finish(&output, write_pair(copies, json, &own, &output));
    for (int side = 0; side < XT_SIDES; side++)
        exectime_store_free(copies[side]);
    return status;
}
