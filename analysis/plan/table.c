#include "analysis/plan/view.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/units.h"

#include <stdlib.h>
#include <string.h>

static void add_step(xt_text_table *table, const xt_plan_view *view, const exectime_step *step)
{
    const char *backend = exectime_plan_backend(view->plan, step->backend);
    bool transfer = step->kind == EXECTIME_STEP_TRANSFER;
    exectime_basis basis = step->estimate->basis;
    xt_text_table_add(table, "%s", xt_duration_text(step->start_ns).text);
    xt_text_table_add(table, "%s", xt_duration_text(step->end_ns - step->start_ns).text);
    xt_text_table_add(table, "%s",
                      transfer && basis == EXECTIME_BASIS_UNKNOWN ? "default"
                                                                  : exectime_basis_name(basis));
    xt_text_table_style(table, basis == EXECTIME_BASIS_UNKNOWN ? XT_YELLOW : XT_PLAIN);
    if (transfer) {
        const exectime_value *value = exectime_graph_value(view->graph, step->value);
        xt_text_table_add(table, "%s → %s", exectime_plan_backend(view->plan, step->from), backend);
        xt_text_table_add(table, "move %s", xt_size_text(value->size).text);
        xt_text_table_add(table, "%s", value->name);
    } else {
        const exectime_op *op = exectime_graph_node(view->graph, step->node)->op;
        xt_text_table_add(table, "%s", backend);
        xt_text_table_add(table, "%s", op->name);
        xt_text_table_add(table, "%s", op->label ? op->label : "");
    }
}

static void print_steps(const xt_plan_view *view)
{
    static const xt_column columns[] = {{"Start", XT_RIGHT}, {"Time", XT_RIGHT},
                                        {"Basis", XT_LEFT},  {"Backend", XT_LEFT},
                                        {"Op", XT_LEFT},     {"Name", XT_LEFT}};
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (size_t i = 0; i < exectime_plan_step_count(view->plan); i++)
        if (exectime_plan_step(view->plan, i)->kind != EXECTIME_STEP_CONSTANT)
            add_step(&table, view, exectime_plan_step(view->plan, i));
    xt_output_table(view->output, &table);
}

static void add_total(xt_text_table *table, const exectime_plan_summary *summary)
{
    xt_text_table_add(table, "%s", xt_duration_text(summary->makespan_ns).text);
    if (summary->unknown_ops)
        xt_text_table_add(table, "without %zu unknown op%s", summary->unknown_ops,
                          xt_plural(summary->unknown_ops));
    else
        xt_text_table_add(table, "%s", "");
}

static void print_totals(const xt_plan_view *view)
{
    static const xt_column columns[] = {
        {"Placement", XT_LEFT}, {"Total", XT_RIGHT}, {"Note", XT_PROSE}};
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    xt_text_table_add(&table, "this plan (%s)", xt_executor_names[view->options.executor]);
    xt_text_table_style(&table, XT_BOLD);
    add_total(&table, exectime_plan_get_summary(view->plan));
    for (size_t backend = 0; backend < view->options.backend_count; backend++) {
        xt_text_table_add(&table, "%s alone", exectime_plan_backend(view->plan, backend));
        if (!view->alone[backend].obstacle)
            add_total(&table, &view->alone[backend].summary);
        else {
            xt_text_table_add(&table, "-");
            xt_text_table_add(&table, "%s", view->alone[backend].obstacle);
        }
    }
    xt_output_table(view->output, &table);
}

static void print_memory(const xt_plan_view *view)
{
    static const xt_column columns[] = {
        {"Backend", XT_LEFT}, {"Weights", XT_RIGHT}, {"Capacity", XT_RIGHT}};
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (size_t backend = 0; backend < view->options.backend_count; backend++) {
        const exectime_capacity *capacity = view->capacities[backend];
        xt_text_table_add(&table, "%s", exectime_plan_backend(view->plan, backend));
        xt_text_table_add(&table, "%s",
                          xt_size_text(exectime_plan_bytes_used(view->plan, backend)).text);
        xt_text_table_add(&table, "%s", capacity ? xt_size_text(capacity->bytes).text : "-");
    }
    xt_output_table(view->output, &table);
    xt_output_line(view->output, "%s", "");
}

static void print_shares(const xt_plan_view *view)
{
    xt_plan_shares shares = xt_plan_find_shares(view->plan);
    double whole =
        (double)shares.measured_ns + (double)shares.estimated_ns + (double)shares.default_ns;
    if (whole > 0)
        xt_output_line(view->output,
                       "Of the steps' time, %s (%s) is measured and %s (%s) is estimated.",
                       xt_share_text((double)shares.measured_ns, whole).text,
                       xt_duration_text(shares.measured_ns).text,
                       xt_share_text((double)shares.estimated_ns, whole).text,
                       xt_duration_text(shares.estimated_ns).text);
    size_t count = exectime_plan_get_summary(view->plan)->default_transfers;
    if (count)
        xt_output_line(
            view->output,
            "%s (%s) is for %zu unmeasured transfer%s, at the default of %s plus 1 ns for "
            "every %d bytes.",
            xt_share_text((double)shares.default_ns, whole).text,
            xt_duration_text(shares.default_ns).text, count, xt_plural(count),
            xt_duration_text(EXECTIME_DEFAULT_TRANSFER_NS).text,
            EXECTIME_DEFAULT_TRANSFER_BYTES_PER_NS);
}

static int compare_ops(const void *left, const void *right)
{
    const exectime_op *a = *(const exectime_op *const *)left;
    const exectime_op *b = *(const exectime_op *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : a->quantized - b->quantized;
}

static exectime_status *print_unknown(const xt_plan_view *view, size_t count)
{
    const exectime_op **ops = calloc(count, sizeof *ops);
    if (!ops)
        return xt_no_memory();
    for (size_t node = 0, found = 0; found < count; node++)
        if (exectime_plan_node_step(view->plan, node)->estimate->basis == EXECTIME_BASIS_UNKNOWN)
            ops[found++] = exectime_graph_node(view->graph, node)->op;
    qsort(ops, count, sizeof *ops, compare_ops);
    xt_output_line(view->output,
                   "These ops' costs are unknown where they are placed, and count as 0:");
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && compare_ops(&ops[first], &ops[next]) == 0)
            next++;
        xt_output_line(view->output, "  %s%s: %zu node%s", ops[first]->name,
                       ops[first]->quantized ? " (quantized)" : "", next - first,
                       xt_plural(next - first));
    }
    free(ops);
    return NULL;
}

exectime_status *xt_write_plan_table(const xt_plan_view *view)
{
    const exectime_plan_summary *summary = exectime_plan_get_summary(view->plan);
    print_steps(view);
    xt_output_line(view->output, "%s", "");
    print_totals(view);
    xt_output_line(view->output, "%s", "");
    if (view->options.capacity_count)
        print_memory(view);
    print_shares(view);
    if (view->options.profiling)
        xt_output_line(view->output,
                       "Unmeasured before this plan runs: %zu op%s and %zu transfer%s.",
                       summary->unmeasured_ops, xt_plural(summary->unmeasured_ops),
                       summary->unmeasured_transfers, xt_plural(summary->unmeasured_transfers));
    return summary->unknown_ops ? print_unknown(view, summary->unknown_ops) : NULL;
}
