/* Reading a store's results: listing, comparing and reporting. These are what exectime-dump,
 * `exectime diff` and `exectime report` print, so the manual of those describes each format.
 *
 * Each call works on a snapshot, and any thread may make it. To look at some devices only, pass
 * the result of exectime_store_select. A stream is flushed at the end, and a failed write is
 * EXECTIME_ERROR_IO, in place of the stream's error flag. */
#ifndef EXECTIME_ANALYSIS_H
#define EXECTIME_ANALYSIS_H

#include <exectime/store.h>

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct exectime_list_options {
    size_t struct_size;
    const char *format; /* "table" (the default), "json", "csv", "folded" or "prometheus" */
    /* What a row is: "entry", "op", "workload", "layer", "block" or "kernel". The default is "op"
     * for a table, and "entry" for JSON and CSV. */
    const char *by;
    const char *workload; /* these three keep only what matches; NULL matches any */
    const char *backend;  /* "id" or "id@device" */
    const char *op;
    size_t depth; /* adds up the layers whose labels share this many parts; 0 for whole labels */
    size_t top;   /* only this many of the heaviest rows; 0 for all */
    bool colour;  /* a table may use a terminal's escape sequences */
    void *user;
    void (*warn)(void *user, const char *message); /* what a reader should know; may be NULL */
    /* Repeated layers, such as "layers.0.mlp" and "layers.1.mlp", become one row. A table folds
     * them unless `unfold` is set, and the other formats only if `fold` is. */
    bool fold;
    bool unfold;
} exectime_list_options;

/* `rows`, if not NULL, gets how many were written. With a NULL store and stream, it only checks
 * the options. */
EXECTIME_API exectime_status *exectime_store_list(exectime_store *store,
                                                  const exectime_list_options *options,
                                                  FILE *stream, size_t *rows);

/* Later releases may add verdicts, and only the first means that all is well. */
typedef enum exectime_verdict {
    EXECTIME_VERDICT_PASS = 0,
    EXECTIME_VERDICT_REGRESSION = 1,
    EXECTIME_VERDICT_NOTHING_IN_COMMON = 2,
    EXECTIME_VERDICT_TOO_FEW_SAMPLES = 3,
    EXECTIME_VERDICT_ERROR = 4, /* the call failed, and returned why */
    EXECTIME_VERDICT_TOO_NOISY = 5
} exectime_verdict;

typedef struct exectime_diff_options {
    size_t struct_size;
    const char *format;              /* "table" (the default) or "json" */
    const char *workload;            /* judge only the workloads of this name; may be NULL */
    const double *threshold_percent; /* how much a time must grow to count; NULL for 25 */
    bool colour;
    void *user;
    void (*warn)(void *user, const char *message);
} exectime_diff_options;

/* Says what got slower or faster. A regression is a verdict, not an error. Either `stream` or
 * `verdict` may be NULL. */
EXECTIME_API exectime_status *exectime_store_diff(exectime_store *old_store,
                                                  exectime_store *new_store,
                                                  const exectime_diff_options *options,
                                                  FILE *stream, exectime_verdict *verdict);

typedef struct exectime_side_by_side_options {
    size_t struct_size;
    const char *format;       /* "table" (the default), "markdown" or "json" */
    const char *old_workload; /* either may be NULL where its store has only one */
    const char *new_workload;
    const char *old_title; /* of a table's columns; NULL for "Old" and "New" */
    const char *new_title;
    size_t top; /* a table has this many of the blocks that differ most; 0 for 10 */
    bool colour;
} exectime_side_by_side_options;

/* Sets the blocks of two workloads side by side, in time per run, even if their data types,
 * runtimes or ways to write labels differ. The stores may be the same. */
EXECTIME_API exectime_status *
exectime_store_side_by_side(exectime_store *old_store, exectime_store *new_store,
                            const exectime_side_by_side_options *options, FILE *stream);

typedef struct exectime_explain_options {
    size_t struct_size;
    const char *format;   /* "table" (the default) or "json" */
    const char *workload; /* only the workloads of this name, and their phases; may be NULL */
    size_t top;           /* at most this many findings; 0 for five */
    bool colour;
} exectime_explain_options;

/* Says what makes workloads slow and what to try, by the time to gain. Without a finding, a table
 * is empty. `count` gets how many there are; either it or `stream` may be NULL. */
EXECTIME_API exectime_status *exectime_store_explain(exectime_store *store,
                                                     const exectime_explain_options *options,
                                                     FILE *stream, size_t *count);

typedef struct exectime_report_options {
    size_t struct_size;
    const char *name;         /* the page's title, such as the store's file name */
    const char *workload;     /* show only the workloads of this name; may be NULL */
    exectime_store *baseline; /* also show what changed since this store; may be NULL */
    const char *baseline_name;
    const double *threshold_percent; /* as for a diff with the baseline */
} exectime_report_options;

/* Writes one HTML page that needs no other file. */
EXECTIME_API exectime_status *
exectime_store_report(exectime_store *store, const exectime_report_options *options, FILE *stream);

/* The same into a file, all or nothing. It replaces an earlier report, and refuses any other file
 * that has content, with EXECTIME_ERROR_ARGUMENT. */
EXECTIME_API exectime_status *exectime_store_save_report(exectime_store *store,
                                                         const exectime_report_options *options,
                                                         const char *path);

/* A model as someone runs it, on one set of devices. A time that is not known is -1. */
typedef struct exectime_workload {
    size_t struct_size;
    const char *name;    /* may be "" */
    const char *devices; /* such as "cpu@Xeon + cuda@H100" */
    uint64_t runs;
    uint64_t timed_runs; /* those whose ops were timed */
    int64_t median_ns;   /* within 1%, as are the percentiles */
    int64_t p90_ns;
    int64_t p99_ns;
    int64_t min_ns;
    int64_t max_ns;
    int64_t mean_ns;
    int64_t ops_ns; /* the mean time of a run that is spent in ops and transfers */
} exectime_workload;

/* One labelled node of a workload on one backend, over all its shapes. */
typedef struct exectime_layer {
    size_t struct_size;
    const char *label;
    const char *op;
    const char *backend;
    const char *device;
    uint64_t count;
    uint64_t work; /* this and `bytes` are sums over the samples */
    uint64_t bytes;
    int64_t total_ns;
    int64_t self_ns; /* the total without nested ops */
    int64_t median_ns;
    int64_t per_run_ns; /* self time; -1 if the runs are not known */
} exectime_layer;

/* What it is given lives until it returns. An error ends the visit. */
typedef exectime_status *(*exectime_workload_fn)(void *user, const exectime_workload *workload,
                                                 const exectime_layer *layer);

/* Visits the workloads by name: each once with a NULL layer, then once for each of its layers,
 * the heaviest first. `visit` may call the store. */
EXECTIME_API exectime_status *
exectime_store_visit_workloads(exectime_store *store, exectime_workload_fn visit, void *user);

#ifdef __cplusplus
}
#endif

#endif
