#include "libprofiler/base/json_put.h"
#include "tools/cli/cli.h"
#include "tools/commands/predict/view.h"

static json_object *parts_json(const exectime_prediction *prediction, cli_part_fn *part_at,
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

exectime_status *cli_print_prediction_json(const exectime_prediction *prediction)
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
    xt_json_put(&object, "ops", parts_json(prediction, exectime_prediction_op, "op"));
    xt_json_put(&object, "blocks", parts_json(prediction, exectime_prediction_block, "block"));
    xt_json_put(&object, "nodes", nodes_json(prediction));
    return cli_print_json(object);
}
