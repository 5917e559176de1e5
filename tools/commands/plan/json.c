#include "analysis/views/entry_json.h"
#include "libprofiler/base/error.h"
#include "tools/cli/cli.h"
#include "tools/commands/plan/view.h"

static void add_number(json_object *object, const char *name, int64_t number)
{
    xt_json_add_number(object, name, number, true);
}

static void add_flag(json_object *object, const char *name, bool flag)
{
    json_object_object_add(object, name, json_object_new_boolean(flag));
}

static void add_times(json_object *object, const exectime_step *step)
{
    const exectime_estimate *estimate = step->estimate;
    /* What launching costs is a floor under the range. A default has no range. */
    int64_t cost = step->end_ns - step->start_ns;
    int64_t floor = cost > estimate->ns ? cost : 0;
    add_number(object, "start_ns", step->start_ns);
    add_number(object, "end_ns", step->end_ns);
    xt_json_add_text(object, "basis", exectime_basis_name(estimate->basis));
    add_number(object, "low_ns", xt_max(estimate->low_ns, floor));
    add_number(object, "high_ns", xt_max(estimate->high_ns, floor));
}

/* A new object at the array's end, or NULL without memory. */
static json_object *append_object(json_object *array)
{
    json_object *object = json_object_new_object();
    if (object && json_object_array_add(array, object) == 0)
        return object;
    json_object_put(object);
    return NULL;
}

static bool add_nodes(json_object *array, const cli_plan_view *view)
{
    for (size_t node = 0; node < exectime_graph_node_count(view->graph); node++) {
        const exectime_op *op = exectime_graph_node(view->graph, node)->op;
        const exectime_step *step = exectime_plan_node_step(view->plan, node);
        json_object *object = append_object(array);
        if (!object)
            return false;
        xt_json_add_text(object, "name", op->label ? op->label : "");
        xt_json_add_text(object, "op", op->name);
        xt_json_add_text(object, "backend", exectime_plan_backend(view->plan, step->backend));
        add_times(object, step);
        add_flag(object, "constant", step->kind == EXECTIME_STEP_CONSTANT);
    }
    return true;
}

static bool add_transfers(json_object *array, const cli_plan_view *view)
{
    for (size_t i = 0; i < exectime_plan_step_count(view->plan); i++) {
        const exectime_step *step = exectime_plan_step(view->plan, i);
        if (step->kind != EXECTIME_STEP_TRANSFER)
            continue;
        const exectime_value *value = exectime_graph_value(view->graph, step->value);
        json_object *object = append_object(array);
        if (!object)
            return false;
        xt_json_add_text(object, "tensor", value->name);
        xt_json_add_text(object, "from", exectime_plan_backend(view->plan, step->from));
        xt_json_add_text(object, "to", exectime_plan_backend(view->plan, step->backend));
        add_number(object, "size", (int64_t)xt_multiply_count(value->size, 2));
        add_times(object, step);
        add_flag(object, "default", step->estimate->basis == EXECTIME_BASIS_UNKNOWN);
    }
    return true;
}

static bool add_alone(json_object *array, const cli_plan_view *view)
{
    for (size_t backend = 0; backend < view->backend_count; backend++) {
        const cli_alone *alone = &view->alone[backend];
        json_object *object = append_object(array);
        if (!object)
            return false;
        xt_json_add_text(object, "backend", exectime_plan_backend(view->plan, backend));
        xt_json_add_number(object, "makespan_ns", alone->summary.makespan_ns, alone->possible);
        xt_json_add_number(object, "unknown_ops", (int64_t)alone->summary.unknown_ops,
                           alone->possible);
    }
    return true;
}

static bool add_array(json_object *object, const char *name, const cli_plan_view *view,
                      bool (*fill)(json_object *, const cli_plan_view *))
{
    json_object *array = json_object_new_array();
    if (array && fill(array, view) && json_object_object_add(object, name, array) == 0)
        return true;
    json_object_put(array);
    return false;
}

exectime_status *cli_print_plan_json(const cli_plan_view *view)
{
    json_object *object = json_object_new_object();
    if (!object)
        return xt_no_memory();
    const exectime_plan_summary *summary = exectime_plan_get_summary(view->plan);
    cli_plan_shares shares = cli_plan_find_shares(view->plan);
    add_number(object, "makespan_ns", summary->makespan_ns);
    xt_json_add_text(object, "executor", cli_executor_names[view->options.executor]);
    xt_json_add_text(object, "host", view->options.host);
    add_number(object, "measured_ns", shares.measured_ns);
    add_number(object, "estimated_ns", shares.estimated_ns);
    add_number(object, "default_ns", shares.default_ns);
    add_number(object, "unknown_ops", (int64_t)summary->unknown_ops);
    if (view->options.profiling) {
        add_number(object, "unmeasured_ops", (int64_t)summary->unmeasured_ops);
        add_number(object, "unmeasured_transfers", (int64_t)summary->unmeasured_transfers);
    }
    if (add_array(object, "alone", view, add_alone) &&
        add_array(object, "nodes", view, add_nodes) &&
        add_array(object, "transfers", view, add_transfers))
        return cli_print_json(object);
    json_object_put(object);
    return xt_no_memory();
}
