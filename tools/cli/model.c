#include "tools/cli/model.h"

#include "libprofiler/base/input.h"
#include "tools/cli/cli.h"

#include <string.h>

#define MAX_NAMED_TENSORS 3

exectime_status *cli_model_add_dim(cli_model *model, const char *text)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "\"%s\" is not NAME=N", text);
    uint64_t value;
    XT_TRY(cli_parse_count(equals + 1, 0, INT64_MAX, &value));
    if (model->dim_count == CLI_MAX_DIMS)
        return xt_error(EXECTIME_ERROR_LIMIT, "it is given more than %d times", CLI_MAX_DIMS);
    model->dims[model->dim_count++] = text;
    return NULL;
}

const char *cli_model_provider(const char *backend)
{
    const char *suffix = backend ? strstr(backend, "ExecutionProvider") : NULL;
    return suffix && suffix < backend + strcspn(backend, "@") ? backend : NULL;
}

typedef struct survey {
    size_t unshaped;
    const char *causes[MAX_NAMED_TENSORS];
    size_t cause_count;
    bool optimized; /* it has ONNX Runtime's own ops */
} survey;

static survey look_over(const exectime_graph *graph)
{
    survey found = {0};
    for (size_t i = 0; i < exectime_graph_node_count(graph); i++) {
        const exectime_node *node = exectime_graph_node(graph, i);
        found.optimized |= node->op->variant && strstr(node->op->variant, "com.microsoft");
        if (!node->unshaped)
            continue;
        found.unshaped++;
        size_t place = 0;
        while (place < found.cause_count && strcmp(found.causes[place], node->unshaped) != 0)
            place++;
        if (place == found.cause_count && place < MAX_NAMED_TENSORS)
            found.causes[found.cause_count++] = node->unshaped;
    }
    return found;
}

static exectime_status *ask_onnxruntime(const char *path, const cli_model *model,
                                        exectime_graph **graph)
{
    if (xt_is_standard_input(path))
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "ONNX Runtime needs the model as a file, not on standard input");
    const char *const task[] = {"shapes", path, model->provider ? model->provider : "", NULL};
    cli_python_result shaped;
    XT_TRY(cli_python_run(task, model->dims, model->dim_count, &shaped));
    const exectime_onnx_options options = {.struct_size = sizeof options, .partial = true};
    exectime_status *status = exectime_graph_read_onnx_with(shaped.path, &options, graph);
    fclose(shaped.file);
    XT_TRY(status);
    survey found = look_over(*graph);
    for (size_t i = 0; i < found.cause_count; i++)
        cli_warn("the shape of tensor \"%s\" depends on the data, or only a run can tell it",
                 found.causes[i]);
    if (found.unshaped)
        cli_warn("%zu of %zu nodes have no known shapes, and their time is left out",
                 found.unshaped, exectime_graph_node_count(*graph));
    return NULL;
}

/* `exectime profile` gives its devices this setting, and its entries are of the optimised graph. */
static exectime_status *note_profiled(void *profiled, const exectime_entry *entry)
{
    *(bool *)profiled |= strstr(entry->device, "onnxruntime=") != NULL;
    return NULL;
}

exectime_status *cli_read_model(exectime_store *store, const char *path, const cli_model *model,
                                exectime_graph **graph)
{
    bool profiled = false;
    XT_TRY(exectime_store_visit(store, note_profiled, &profiled));
    const exectime_onnx_options options = {.struct_size = sizeof options,
                                           .partial = true,
                                           .dims = model->dims,
                                           .dim_count = model->dim_count};
    XT_TRY(exectime_graph_read_onnx_with(path, &options, graph));
    survey own = look_over(*graph);
    bool fuses = model->provider && (profiled || !own.optimized);
    /* With dimensions to set, declared shapes may date from another size. */
    if (!own.unshaped && !model->dim_count && (!fuses || (model->as_it_stands && !profiled)))
        return NULL;

    exectime_graph *found = NULL;
    exectime_status *status = ask_onnxruntime(path, model, &found);
    if (status && !own.unshaped) {
        if (fuses)
            cli_warn(
                "the model's nodes are taken as they stand, though ONNX Runtime may fuse them: %s",
                exectime_status_message(status));
        exectime_status_free(status);
        return NULL;
    }
    /* A fault of the model names it. Any other, such as a missing package, needs the reason. */
    if (status && strncmp(exectime_status_message(status), path, strlen(path)) != 0)
        status = xt_error_within(status, "%s: tensor \"%.200s\" has no shape", path, own.causes[0]);
    exectime_graph_free(*graph);
    *graph = found;
    return status;
}
