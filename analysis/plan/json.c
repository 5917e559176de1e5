#include "analysis/plan/view.h"
#include "libprofiler/base/json_put.h"

static void put_count(json_object **object, const char *name, uint64_t count, bool present)
{
    if (present)
        xt_json_put_integer(object, name, count < INT64_MAX ? (int64_t)count : INT64_MAX);
    else
        xt_json_put_null(object, name);
}

static void put_times(json_object **object, const exectime_step *step)
{
    const exectime_estimate *estimate = step->estimate;
    /* What launching costs is a floor under the range. A default has no range. */
    int64_t cost = step->end_ns - step->start_ns;
    int64_t floor = cost > estimate->ns ? cost : 0;
    xt_json_put_integer(object, "start_ns", step->start_ns);
    xt_json_put_integer(object, "end_ns", step->end_ns);
    xt_json_put_text(object, "basis", exectime_basis_name(estimate->basis));
    xt_json_put_integer(object, "low_ns", estimate->low_ns > floor ? estimate->low_ns : floor);
    xt_json_put_integer(object, "high_ns", estimate->high_ns > floor ? estimate->high_ns : floor);
}

static json_object *nodes_json(const xt_plan_view *view)
{
    json_object *array = json_object_new_array();
    for (size_t node = 0; node < exectime_graph_node_count(view->graph); node++) {
        const exectime_op *op = exectime_graph_node(view->graph, node)->op;
        const exectime_step *step = exectime_plan_node_step(view->plan, node);
        json_object *object = json_object_new_object();
        xt_json_put_text(&object, "name", op->label ? op->label : "");
        xt_json_put_text(&object, "op", op->name);
        xt_json_put_text(&object, "backend", exectime_plan_backend(view->plan, step->backend));
        put_times(&object, step);
        xt_json_put_bool(&object, "constant", step->kind == EXECTIME_STEP_CONSTANT);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

static json_object *transfers_json(const xt_plan_view *view)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < exectime_plan_step_count(view->plan); i++) {
        const exectime_step *step = exectime_plan_step(view->plan, i);
        if (step->kind != EXECTIME_STEP_TRANSFER)
            continue;
        const exectime_value *value = exectime_graph_value(view->graph, step->value);
        json_object *object = json_object_new_object();
        xt_json_put_text(&object, "tensor", value->name);
        xt_json_put_text(&object, "from", exectime_plan_backend(view->plan, step->from));
        xt_json_put_text(&object, "to", exectime_plan_backend(view->plan, step->backend));
        put_count(&object, "size", xt_multiply_count(value->size, 2), true);
        put_times(&object, step);
        xt_json_put_bool(&object, "default", step->estimate->basis == EXECTIME_BASIS_UNKNOWN);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

static json_object *alone_json(const xt_plan_view *view)
{
    json_object *array = json_object_new_array();
    for (size_t backend = 0; backend < view->options.backend_count; backend++) {
        const xt_alone *alone = &view->alone[backend];
        json_object *object = json_object_new_object();
        xt_json_put_text(&object, "backend", exectime_plan_backend(view->plan, backend));
        put_count(&object, "makespan_ns", (uint64_t)alone->summary.makespan_ns, !alone->obstacle);
        put_count(&object, "unknown_ops", alone->summary.unknown_ops, !alone->obstacle);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

static json_object *memory_json(const xt_plan_view *view)
{
    json_object *array = json_object_new_array();
    for (size_t backend = 0; backend < view->options.backend_count; backend++) {
        const exectime_capacity *capacity = view->capacities[backend];
        json_object *object = json_object_new_object();
        xt_json_put_text(&object, "backend", exectime_plan_backend(view->plan, backend));
        put_count(&object, "used_bytes", exectime_plan_bytes_used(view->plan, backend), true);
        put_count(&object, "capacity_bytes", capacity ? capacity->bytes : 0, capacity != NULL);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

void xt_write_plan_json(const xt_plan_view *view)
{
    const exectime_plan_summary *summary = exectime_plan_get_summary(view->plan);
    xt_plan_shares shares = xt_plan_find_shares(view->plan);
    json_object *object = json_object_new_object();
    xt_json_put_integer(&object, "makespan_ns", summary->makespan_ns);
    xt_json_put_text(&object, "executor", xt_executor_names[view->options.executor]);
    xt_json_put_text(&object, "host", view->options.host);
    xt_json_put_integer(&object, "measured_ns", shares.measured_ns);
    xt_json_put_integer(&object, "estimated_ns", shares.estimated_ns);
    xt_json_put_integer(&object, "default_ns", shares.default_ns);
    put_count(&object, "unknown_ops", summary->unknown_ops, true);
    if (view->options.profiling) {
        put_count(&object, "unmeasured_ops", summary->unmeasured_ops, true);
        put_count(&object, "unmeasured_transfers", summary->unmeasured_transfers, true);
    }
    xt_json_put(&object, "alone", alone_json(view));
    xt_json_put(&object, "nodes", nodes_json(view));
    xt_json_put(&object, "transfers", transfers_json(view));
    xt_json_put(&object, "memory", memory_json(view));
    xt_output_json(view->output, object);
}
