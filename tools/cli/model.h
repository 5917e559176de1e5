/* Reading a model for `predict` and `plan`, which go to Python if the model needs its runtime. */
#ifndef CLI_MODEL_H
#define CLI_MODEL_H

#include "tools/cli/python.h"

#include <exectime/graph.h>
#include <exectime/store.h>

#define CLI_MAX_DIMS 256
#define CLI_DIM_OPTION(key)                                                                        \
    {                                                                                              \
        "dim", key, "NAME=N", "Set a dimension of the model's inputs; may be repeated"             \
    }

/* Start from all zero, and release the request at the end. */
typedef struct cli_model {
    const char *path;
    const char *dims[CLI_MAX_DIMS];
    size_t dim_count;
    const char *backend; /* where it is to run; NULL for any of the store's */
    bool own_nodes;      /* do not fuse them as that backend's runtime would */
    bool needs_runtime;  /* whatever the model is like */
    cli_words request;   /* the command for Python, to which the caller adds its own flags */
} cli_model;

/* Borrows the text. */
exectime_status *cli_model_add_dim(cli_model *model, const char *text);

/* Opens the store as cli_open_read_only does, and begins the request. */
exectime_status *cli_model_start(cli_model *model, const char *command, const char *store_path,
                                 const char *model_path, exectime_store **store);

/* It does not return if Python takes the command over. */
exectime_status *cli_read_model(exectime_store *store, const cli_model *model,
                                exectime_graph **graph);

#endif
