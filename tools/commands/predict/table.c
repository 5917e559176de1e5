#include "tools/cli/table.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/saturate.h"
#include "tools/cli/cli.h"
#include "tools/commands/predict/view.h"

#define MOST_ROWS 16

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

static exectime_status *print_parts(const exectime_prediction *prediction, cli_part_fn *part_at,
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
    cli_print("%s", "");
    return cli_table_print(&table);
}

static void print_left_out(size_t count, const char *cause)
{
    if (count)
        cli_print("Left out: %zu node%s %s", count, cli_plural(count), cause);
}

exectime_status *cli_print_prediction_table(const exectime_prediction *prediction)
{
    const exectime_prediction_summary *summary = exectime_prediction_get_summary(prediction);
    bool is_part = summary->unshaped_nodes || summary->unknown_nodes || summary->unsupported_nodes;
    cli_print("Latency%s: %s (80%% range %s to %s) on %s%s%s", is_part ? " of what is known" : "",
              xt_duration_text(summary->ns).text, xt_duration_text(summary->low_ns).text,
              xt_duration_text(summary->high_ns).text, summary->backend,
              summary->device[0] ? "@" : "", summary->device);
    cli_print("In ops: %s, of which %s is measured, %s modelled and %s guessed",
              xt_duration_text(summary->ops_ns).text, share_of(summary, summary->measured_ns).text,
              share_of(summary, summary->modelled_ns).text,
              share_of(summary, summary->guessed_ns).text);
    print_left_out(summary->unshaped_nodes, "whose shapes depend on the data");
    print_left_out(summary->unknown_nodes, "whose op never ran there");
    print_left_out(summary->unsupported_nodes, "that the backend cannot run");
    XT_TRY(print_parts(prediction, exectime_prediction_op, "Op"));
    bool has_blocks = exectime_prediction_block(prediction, 1) != NULL;
    return has_blocks ? print_parts(prediction, exectime_prediction_block, "Block") : NULL;
}
