/* The two forms of what `exectime predict` prints. */
#include <exectime/predict.h>

#include "analysis/shared/output.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/device.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"
#include "libprofiler/base/saturate.h"

#define MOST_ROWS 16

/* exectime_prediction_op or exectime_prediction_block. */
typedef const exectime_predicted_part *part_fn(const exectime_prediction *prediction,
                                               size_t number);

static xt_short_text share_of(const exectime_prediction_summary *summary, int64_t ns)
{
    return xt_share_text((double)ns, (double)summary->ops_ns);
}

static void add_numbers(xt_text_table *table, const exectime_prediction_summary *summary,
                        const exectime_predicted_part *part)
{
    xt_text_table_add(table, "%zu", part->nodes);
    xt_text_table_add(table, "%s", xt_duration_text(part->ns).text);
    xt_text_table_add(table, "%s", share_of(summary, part->ns).text);
}

static void print_parts(xt_output *output, const exectime_prediction *prediction, part_fn *part_at,
                        const char *title)
{
    const exectime_prediction_summary *summary = exectime_prediction_get_summary(prediction);
    const xt_column columns[] = {
        {title, XT_LEFT}, {"Nodes", XT_RIGHT}, {"Time", XT_RIGHT}, {"Share", XT_RIGHT}};
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    exectime_predicted_part rest = {0};
    size_t count = 0;
    for (const exectime_predicted_part *part; (part = part_at(prediction, count)); count++) {
        if (count < MOST_ROWS) {
            xt_text_table_add(&table, "%s", part->name[0] ? part->name : "(no label)");
            add_numbers(&table, summary, part);
        } else {
            rest.nodes += part->nodes;
            rest.ns = xt_add_ns(rest.ns, part->ns);
        }
    }
    if (rest.nodes) {
        xt_text_table_add(&table, "(%zu more)", count - MOST_ROWS);
        add_numbers(&table, summary, &rest);
    }
    xt_output_line(output, "%s", "");
    xt_output_table(output, &table);
}

static void print_left_out(xt_output *output, size_t count, const char *cause)
{
    if (count)
        xt_output_line(output, "Left out: %zu node%s %s", count, xt_plural(count), cause);
}

static void write_table(xt_output *output, const exectime_prediction *prediction)
{
    const exectime_prediction_summary *summary = exectime_prediction_get_summary(prediction);
    bool is_part = summary->unshaped_nodes || summary->unknown_nodes || summary->unsupported_nodes;
    xt_output_line(output, "Latency%s: %s (80%% range %s to %s) on %s",
                   is_part ? " of what is known" : "", xt_duration_text(summary->ns).text,
                   xt_duration_text(summary->low_ns).text, xt_duration_text(summary->high_ns).text,
                   xt_device_label(summary->backend, summary->device).text);
    if (summary->undisturbed)
        xt_output_line(output, "That is at the machine's undisturbed speed: its waits for a core "
                               "and its slow spells are left out.");
    xt_output_line(
        output, "In ops: %s, of which %s is measured, %s modelled and %s guessed",
        xt_duration_text(summary->ops_ns).text, share_of(summary, summary->measured_ns).text,
        share_of(summary, summary->modelled_ns).text, share_of(summary, summary->guessed_ns).text);
    print_left_out(output, summary->unshaped_nodes, "whose shapes depend on the data");
    print_left_out(output, summary->unknown_nodes, "whose op never ran there");
    print_left_out(output, summary->unsupported_nodes, "that the backend cannot run");
    print_parts(output, prediction, exectime_prediction_op, "Op");
    if (exectime_prediction_block(prediction, 1))
        print_parts(output, prediction, exectime_prediction_block, "Block");
}

static json_object *parts_json(const exectime_prediction *prediction, part_fn *part_at,
                               const char *field)
{
    json_object *array = json_object_new_array();
    const exectime_predicted_part *part;
    for (size_t i = 0; array && (part = part_at(prediction, i)); i++) {
        json_object *object = json_object_new_object();
        xt_json_put_text(&object, field, part->name);
        xt_json_put_integer(&object, "nodes", (int64_t)part->nodes);
        xt_json_put_integer(&object, "ns", part->ns);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

static json_object *nodes_json(const exectime_prediction *prediction)
{
    json_object *array = json_object_new_array();
    const exectime_predicted_node *node;
    for (size_t i = 0; array && (node = exectime_prediction_node(prediction, i)); i++) {
        json_object *object = json_object_new_object();
        xt_json_put_text(&object, "name", node->label);
        xt_json_put_text(&object, "op", node->op);
        xt_json_put_integer(&object, "ns", node->ns);
        xt_json_put_text(&object, "basis", exectime_basis_name(node->basis));
        xt_json_put_integer(&object, "low_ns", node->low_ns);
        xt_json_put_integer(&object, "high_ns", node->high_ns);
        xt_json_put_bool(&object, "skipped", node->skipped);
        xt_json_put_text(&object, "unshaped", node->unshaped);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

static void write_json(xt_output *output, const exectime_prediction *prediction)
{
    const exectime_prediction_summary *summary = exectime_prediction_get_summary(prediction);
    json_object *object = json_object_new_object();
    xt_json_put_integer(&object, "ns", summary->ns);
    xt_json_put_integer(&object, "low_ns", summary->low_ns);
    xt_json_put_integer(&object, "high_ns", summary->high_ns);
    xt_json_put_integer(&object, "ops_ns", summary->ops_ns);
    xt_json_put_integer(&object, "measured_ns", summary->measured_ns);
    xt_json_put_integer(&object, "modelled_ns", summary->modelled_ns);
    xt_json_put_integer(&object, "guessed_ns", summary->guessed_ns);
    xt_json_put_text(&object, "backend", summary->backend);
    xt_json_put_text(&object, "device", summary->device);
    xt_json_put_integer(&object, "workloads", (int64_t)summary->workloads);
    xt_json_put_integer(&object, "unknown_nodes", (int64_t)summary->unknown_nodes);
    xt_json_put_integer(&object, "unsupported_nodes", (int64_t)summary->unsupported_nodes);
    xt_json_put_integer(&object, "unshaped_nodes", (int64_t)summary->unshaped_nodes);
    xt_json_put(&object, "left_out", xt_json_fraction(summary->left_out));
    xt_json_put_bool(&object, "undisturbed", summary->undisturbed);
    xt_json_put(&object, "ops", parts_json(prediction, exectime_prediction_op, "op"));
    xt_json_put(&object, "blocks", parts_json(prediction, exectime_prediction_block, "block"));
    xt_json_put(&object, "nodes", nodes_json(prediction));
    xt_output_json(output, object);
}

exectime_status *exectime_prediction_write(const exectime_prediction *prediction, bool json,
                                           bool colour, FILE *stream)
{
    if (!prediction || !stream)
        return xt_null_argument(__func__);
    xt_output output = {.stream = stream, .colour = colour};
    (json ? write_json : write_table)(&output, prediction);
    return xt_output_finish(&output, NULL);
}
