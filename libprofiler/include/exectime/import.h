/* Adding other files to a store: other stores, and the profiles of ONNX Runtime, PyTorch, LiteRT,
 * OpenVINO, TensorRT and onert. Each is known by its content, and may be gzipped. */
#ifndef EXECTIME_IMPORT_H
#define EXECTIME_IMPORT_H

#include <exectime/graph.h>
#include <exectime/store.h>

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What became of one file. It and its texts live until the callback returns. */
typedef struct exectime_import_result {
    size_t struct_size;
    const char *path;
    const char *skipped; /* NULL if it was added; else a sentence on how the store has it already */
    uint64_t entries;    /* that the file holds, as are the samples */
    uint64_t samples;
    /* NULL, or a setting that the profile shows and the options lack, such as "threads=4". It has
     * become part of the CPU's device. */
    const char *added_setting;
    uint64_t runs;
    uint64_t warmup_runs; /* that were left out, as were these samples */
    uint64_t warmup_samples;
    /* NULL, or the name that its runs were given because another model has the one asked for. */
    const char *renamed;
    /* NULL, or the path of the profile that this file added its latency or its shapes to. */
    const char *joined;
} exectime_import_result;

typedef struct exectime_import_options {
    size_t struct_size;
    const char *model;   /* the ONNX model that a profile ran, for its weights and attributes */
    const char *backend; /* the id for a profile's ops, in place of its provider's name */
    const char *device;  /* for times that name no device */
    bool again;          /* add a file even if that counts samples twice */
    /* How many of a profile's first runs to leave out, or EXECTIME_NO_WARMUP. 0 means none of
     * PyTorch's, and ONNX Runtime's first unless it is the only one, but for shapes that never
     * recur. */
    uint64_t warmup_runs;

    /* The callbacks may be NULL. They come on the calling thread, with no lock held. */
    void *user;
    /* In bytes of the file. `total` is 0 where it is not known. */
    void (*progress)(void *user, const char *path, uint64_t done, uint64_t total);
    void (*warn)(void *user, const char *message);
    /* For each file in turn, once the whole import has succeeded. */
    void (*report)(void *user, const exectime_import_result *result);

    /* Leave a profile's latencies out, to add those of runs with profiling off instead. */
    bool without_latency;
    const char *workload;        /* for runs and layers that name none */
    const char *const *settings; /* "KEY=VALUE", for each device that does not have the key yet */
    size_t setting_count;
    /* As exectime_runs.model, for a profile's runs. NULL takes it from what the profile shows, and
     * "" lets them join any model's. */
    const char *model_identity;
} exectime_import_options;

/* Adds all of the files or none, and saves the store if it has a file: what it holds is checked
 * under that file's lock, so two processes cannot both add one source.
 *
 * A file whose samples the store holds already is skipped. A store that has changed since it was
 * imported, or that shares a source with this one, is EXECTIME_ERROR_CONFLICT. A file of any other
 * kind is EXECTIME_ERROR_UNSUPPORTED. Any thread may call this. */
EXECTIME_API exectime_status *exectime_store_import(exectime_store *store, const char *const *paths,
                                                    size_t path_count,
                                                    const exectime_import_options *options);

typedef struct exectime_read_profile_options {
    size_t struct_size;
    const char *model; /* the ONNX model that the profile ran, for its weights and attributes */
    /* Where the graph is to be predicted, as "id" or "id@device". Of a profile with a GPU's times,
     * the graph has the host's ops if this is a CPU, and else those that launched kernels. */
    const char *for_backend;
    void *user;
    void (*warn)(void *user, const char *message);
} exectime_read_profile_options;

/* The ops of a typical run of a profile, as a graph with no values: a node for each call, with the
 * op that an import would store. Nested calls are nodes too, so a prediction counts self times.
 * Transfers are left out. A file of any other kind is EXECTIME_ERROR_UNSUPPORTED. */
EXECTIME_API exectime_status *
exectime_graph_read_profile(const char *path, const exectime_read_profile_options *options,
                            exectime_graph **graph);

typedef struct exectime_onert_export_options {
    size_t struct_size;
    const char *backend; /* only this "id" or "id@device" */
    const char *op;      /* only this op */
    void *user;
    void (*warn)(void *user, const char *message); /* of each entry that is left out */
} exectime_onert_export_options;

/* Writes the median of each size as onert's exec_time.json. That format names no devices, so two
 * of one backend are EXECTIME_ERROR_AMBIGUOUS, and then nothing is written. */
EXECTIME_API exectime_status *
exectime_store_export_onert(exectime_store *store, const exectime_onert_export_options *options,
                            FILE *file);

#ifdef __cplusplus
}
#endif

#endif
