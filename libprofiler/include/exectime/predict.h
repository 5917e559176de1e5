/* How long one run of a model will take on one backend, without running it. */
#ifndef EXECTIME_PREDICT_H
#define EXECTIME_PREDICT_H

#include <exectime/estimate.h>
#include <exectime/graph.h>

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Immutable, so any thread may read it. It outlives its store and its graph. */
typedef struct exectime_prediction exectime_prediction;

typedef struct exectime_prediction_options {
    size_t struct_size;
    /* "id" or "id@device". With NULL, the backend whose entries know the most of the nodes. */
    const char *backend;
    /* Ops that never ran on the device count 0, and are not guessed. */
    bool no_guesses;
    /* How many parts of a label name its block. With 0, a depth is chosen to suit the model. */
    size_t depth;
    /* The workload in which this model ran at this size, or NULL. A node whose shape depends on
     * data then takes the time of its layer there. */
    const char *seen_workload;
} exectime_prediction_options;

typedef struct exectime_predicted_node {
    size_t struct_size;
    const char *label;
    const char *op;
    /* NULL, or the tensor whose shape depends on data. The basis is then unknown. */
    const char *unshaped;
    /* Nothing runs on the backend, and the basis is unknown: the node reads and writes only
     * weights, or it is a profile's op that the device's workloads leave to the host. */
    bool skipped;
    exectime_basis basis;
    int64_t ns; /* 0 where the basis has no time */
    int64_t low_ns;
    int64_t high_ns;
} exectime_predicted_node;

/* The nodes of one kind of op, or of one block, together. */
typedef struct exectime_predicted_part {
    size_t struct_size;
    const char *name;
    size_t nodes;
    int64_t ns;
} exectime_predicted_part;

typedef struct exectime_prediction_summary {
    size_t struct_size;
    const char *backend;
    const char *device;
    size_t nodes;
    size_t unknown_nodes;     /* that count 0 for lack of an estimate */
    size_t unsupported_nodes; /* that the backend cannot run, and that count 0 */
    size_t unshaped_nodes;    /* that count 0 because a shape depends on data */
    /* How many of the store's workloads showed what a run takes beyond its ops. */
    size_t workloads;
    int64_t ns; /* the latency of one run, and its 80% range */
    int64_t low_ns;
    int64_t high_ns;
    int64_t ops_ns; /* the nodes' times added up, without launching or gaps: the next three */
    int64_t measured_ns;
    int64_t modelled_ns; /* from other shapes or sizes of the same op */
    int64_t guessed_ns;
    double left_out; /* the share of a run, up to 1, that the nodes which count 0 stand for */
    /* The device's workloads know how busy and how slow the machine was, and that is taken out. */
    bool undisturbed;
} exectime_prediction_summary;

/* Any thread may predict, also while others add samples. `options` may be NULL. A backend that has
 * no ops in the store is EXECTIME_ERROR_ARGUMENT, with a list of those that have. */
EXECTIME_API exectime_status *exectime_prediction_new(exectime_store *store,
                                                      const exectime_graph *graph,
                                                      const exectime_prediction_options *options,
                                                      exectime_prediction **prediction);

EXECTIME_API void exectime_prediction_free(exectime_prediction *prediction);

/* What the calls below return lives as long as the prediction; NULL for a number past the end. */

EXECTIME_API const exectime_prediction_summary *
exectime_prediction_get_summary(const exectime_prediction *prediction);

/* One for each node of the graph, in its order. */
EXECTIME_API const exectime_predicted_node *
exectime_prediction_node(const exectime_prediction *prediction, size_t number);

/* The time by kind of op, and by block, the heaviest first. */
EXECTIME_API const exectime_predicted_part *
exectime_prediction_op(const exectime_prediction *prediction, size_t number);
EXECTIME_API const exectime_predicted_part *
exectime_prediction_block(const exectime_prediction *prediction, size_t number);

/* What `exectime predict` prints: its table, with a terminal's colours or not, or its JSON. */
EXECTIME_API exectime_status *exectime_prediction_write(const exectime_prediction *prediction,
                                                        bool json, bool colour, FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
