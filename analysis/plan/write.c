#include "analysis/plan/view.h"

#include "libprofiler/base/device.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"

static exectime_status *plan_alone(exectime_store *store, xt_plan_view *view, size_t backend)
{
    xt_alone *alone = &view->alone[backend];
    exectime_plan_options options = view->options;
    const xt_device device = xt_device_parse(options.backends[backend]);
    for (size_t i = 0; i < options.capacity_count; i++)
        if (xt_device_matches(options.capacities[i].backend, device.id,
                              device.named ? device.name : NULL))
            view->capacities[backend] = &options.capacities[i];
    if (options.backend_count == 1 && !options.profiling) {
        alone->summary = *exectime_plan_get_summary(view->plan);
        return NULL;
    }
    for (size_t i = 0; i < options.group_count; i++) {
        const char *pinned = options.groups[i].backend;
        if (pinned && !xt_device_matches(pinned, device.id, device.named ? device.name : NULL)) {
            alone->obstacle = "some nodes must run elsewhere";
            return NULL;
        }
    }
    options.backends += backend;
    options.backend_count = 1;
    options.capacities = view->capacities[backend];
    options.capacity_count = options.capacities != NULL;
    options.profiling = false;
    exectime_plan *plan;
    exectime_status *status = exectime_plan_new(store, view->graph, &options, &plan);
    if (!status)
        alone->summary = *exectime_plan_get_summary(plan);
    else if (exectime_status_code(status) == EXECTIME_ERROR_UNSUPPORTED)
        alone->obstacle = "an op is unsupported there";
    else if (exectime_status_code(status) == EXECTIME_ERROR_LIMIT)
        alone->obstacle = "the model does not fit there";
    else
        return status;
    exectime_status_free(status);
    exectime_plan_free(plan);
    return NULL;
}

exectime_status *exectime_plan_write(exectime_store *store, const exectime_graph *graph,
                                     const exectime_plan_options *options, bool json, bool colour,
                                     FILE *stream, size_t *unknown_ops)
{
    if (!options || !stream || !unknown_ops)
        return xt_null_argument(__func__);
    xt_output output = {.stream = stream, .colour = colour};
    xt_plan_view view = {.output = &output, .graph = graph};
    XT_TRY(xt_sized_read(&view.options, sizeof view.options, options, "exectime_plan_options"));
    XT_TRY(exectime_plan_new(store, graph, options, &view.plan));
    *unknown_ops = exectime_plan_get_summary(view.plan)->unknown_ops;
    exectime_status *status = NULL;
    for (size_t backend = 0; !status && backend < view.options.backend_count; backend++)
        status = plan_alone(store, &view, backend);
    if (!status && json)
        xt_write_plan_json(&view);
    else if (!status)
        status = xt_write_plan_table(&view);
    exectime_plan_free(view.plan);
    return xt_output_finish(&output, status);
}
