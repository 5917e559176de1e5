/* Reading an ONNX model as it was downloaded, for the commands that take --dim. */
#ifndef CLI_MODEL_H
#define CLI_MODEL_H

#include "tools/cli/python.h"

#include <exectime/graph.h>
#include <exectime/store.h>

#define CLI_DIM_OPTION(key)                                                                        \
    {                                                                                              \
        "dim", key, "NAME=N", "Set a dimension of the model's inputs; may be repeated"             \
    }

/* Start from all zero. */
typedef struct cli_model {
    const char *dims[CLI_MAX_DIMS];
    size_t dim_count;
    /* Read the graph that ONNX Runtime would run on this provider, which may be given as
     * "id@device". With NULL, the nodes are the model's own. */
    const char *provider;
    /* A model that has all its shapes and needs no --dim keeps its own nodes, unless the store's
     * times are from `exectime profile`. */
    bool as_it_stands;
} cli_model;

/* Borrows the text. */
exectime_status *cli_model_add_dim(cli_model *model, const char *text);

/* The backend if it is one of ONNX Runtime's providers, else NULL. It may be NULL. */
const char *cli_model_provider(const char *backend);

/* Hands over to Python for what the file does not say. Nodes whose shapes cannot be known are
 * `unshaped`, and a warning names the tensors. */
exectime_status *cli_read_model(exectime_store *store, const char *path, const cli_model *model,
                                exectime_graph **graph);

#endif
