#include "tools/cli/model.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/device.h"
#include "libprofiler/base/input.h"
#include "tools/cli/cli.h"

#include <exectime/estimate.h>

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

/* The build takes these from the table in exectime/runtimes. */
static const struct {
    const char *setting;  /* that `exectime profile` gives its devices */
    const char *backends; /* a pattern for their ids */
} runtimes[] = {XT_RUNTIMES};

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

/* Python must read the store again, which a pipe does not allow. So it goes to a file that has no
 * name, and that stays open to the end. */
static exectime_status *keep_stream(const char **path, char kept[32])
{
    struct stat about;
    if (stat(*path, &about) != 0 || !(S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode)))
        return NULL;
    FILE *stream = xt_is_standard_input(*path) ? stdin : fopen(*path, "re");
    FILE *copy = stream ? tmpfile() : NULL;
    for (int byte; copy && (byte = getc(stream)) != EOF;)
        putc(byte, copy);
    if (!copy || fflush(copy) != 0 || ferror(stream))
        return xt_system_error(errno, "%s: cannot copy it to a temporary file", *path);
    snprintf(kept, 32, "/proc/self/fd/%d", fileno(copy));
    *path = kept;
    return NULL;
}

exectime_status *cli_model_start(cli_model *model, const char *command, const char *store_path,
                                 const char *model_path, exectime_store **store)
{
    char kept[32];
    XT_TRY(keep_stream(&store_path, kept));
    model->path = model_path;
    cli_words *words = &model->request;
    cli_words_add(words, "%s", command);
    cli_words_add(words, "--store=%s", store_path);
    cli_words_add(words, "--model=%s", model_path);
    for (size_t i = 0; i < model->dim_count; i++)
        cli_words_add(words, "--dim=%s", model->dims[i]);
    const exectime_selection *chosen = cli_selection();
    for (size_t i = 0; i < chosen->setting_count; i++)
        cli_words_add(words, "--setting=%s", chosen->settings[i]);
    if (chosen->workload)
        cli_words_add(words, "--workload=%s", chosen->workload);
    return cli_open_read_only(store_path, store);
}

/* What the store has from a runtime, of the backends that the model may run on. */
typedef struct runtime_times {
    const char *wanted;
    char backend[EXECTIME_MAX_NAME_BYTES + 1]; /* the id of one; "" if there is none */
    bool profiled; /* by `exectime profile`, so its ops are those of an optimised graph */
} runtime_times;

static exectime_status *note_entry(void *user, const exectime_entry *entry)
{
    runtime_times *found = user;
    if (found->wanted && !xt_device_matches(found->wanted, entry->backend, entry->device))
        return NULL;
    for (size_t i = 0; i < XT_LENGTH(runtimes); i++) {
        if (fnmatch(runtimes[i].backends, entry->backend, 0) != 0)
            continue;
        snprintf(found->backend, sizeof found->backend, "%s", entry->backend);
        found->profiled |= strstr(entry->device, runtimes[i].setting) != NULL;
    }
    return NULL;
}

/* Whether an imported profile ran such nodes as they stand: they are a runtime's own already, or
 * each is measured. */
static bool ran_as_it_stands(exectime_store *store, const char *backend,
                             const exectime_graph *graph)
{
    bool measured = true;
    for (size_t i = 0; i < exectime_graph_node_count(graph); i++) {
        const exectime_op *op = exectime_graph_node(graph, i)->op;
        if (op->variant && strstr(op->variant, "com.microsoft"))
            return true;
        exectime_estimate estimate = {.struct_size = sizeof estimate};
        exectime_status_free(exectime_store_expect(store, backend, op, &estimate));
        measured &= estimate.basis == EXECTIME_BASIS_MEASURED;
    }
    return measured;
}

static const char *find_unshaped(const exectime_graph *graph)
{
    for (size_t i = 0; i < exectime_graph_node_count(graph); i++)
        if (exectime_graph_node(graph, i)->unshaped)
            return exectime_graph_node(graph, i)->unshaped;
    return NULL;
}

/* Returns only the reason why it could not. */
static exectime_status *hand_over(const cli_model *model)
{
    if (xt_is_standard_input(model->path))
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "its runtime needs the model as a file, not on standard input");
    const cli_words *words = &model->request;
    return words->out_of_memory ? xt_no_memory() : cli_python_exec(words->items, words->count);
}

exectime_status *cli_read_model(exectime_store *store, const cli_model *model,
                                exectime_graph **graph)
{
    if (model->needs_runtime)
        return hand_over(model);
    runtime_times times = {.wanted = model->backend};
    if (!model->own_nodes)
        XT_TRY(exectime_store_visit(store, note_entry, &times));
    const exectime_onnx_options options = EXECTIME_STRUCT(
        exectime_onnx_options, .partial = true, .dims = model->dims, .dim_count = model->dim_count);
    exectime_status *status = exectime_graph_read_onnx_with(model->path, &options, graph);
    /* It may be in a format that only its runtime reads. */
    if (status && times.backend[0] && exectime_status_code(status) != EXECTIME_ERROR_IO)
        exectime_status_free(hand_over(model));
    XT_TRY(status);

    const char *unshaped = find_unshaped(*graph);
    bool fuses =
        times.backend[0] && (times.profiled || !ran_as_it_stands(store, times.backend, *graph));
    /* With dimensions to set, declared shapes may date from another size. */
    if (!unshaped && !fuses && !model->dim_count)
        return NULL;
    status = hand_over(model);
    if (unshaped) {
        status =
            xt_error_within(status, "%s: tensor \"%.200s\" has no shape", model->path, unshaped);
        exectime_graph_free(*graph);
        *graph = NULL;
        return status;
    }
    if (fuses)
        cli_warn("the model's nodes are taken as they stand, though its runtime may fuse them: %s",
                 exectime_status_message(status));
    exectime_status_free(status);
    return NULL;
}
