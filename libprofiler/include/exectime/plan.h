/* Deciding where and when each node of a graph runs.
 *
 * An op never goes where it is unsupported, nor where its cost is unknown while another backend's
 * is known. A value moves to a backend at most once, straight from where it was made, and weights
 * never move. The same graph, costs and options give the same plan. */
#ifndef EXECTIME_PLAN_H
#define EXECTIME_PLAN_H

#include <exectime/estimate.h>
#include <exectime/graph.h>

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Immutable, so any thread may read it. It outlives its store and its graph. */
typedef struct exectime_plan exectime_plan;

typedef enum exectime_executor {
    EXECTIME_EXECUTOR_SEQUENTIAL = 0, /* ops and transfers run one after another */
    /* Each backend runs one op at a time. Transfers overlap with ops and with each other. */
    EXECTIME_EXECUTOR_PARALLEL = 1
} exectime_executor;

#define EXECTIME_PLAN_MAX_BACKENDS 32

/* What a transfer is charged where none was measured: a fixed time, and one that follows its bytes.
 */
#define EXECTIME_DEFAULT_TRANSFER_NS 10000
#define EXECTIME_DEFAULT_TRANSFER_BYTES_PER_NS 4

/* The most that a backend can hold of weights and state. A weight counts once on each backend where
 * a node reads it; the values between nodes do not count. It is used in arrays, so it never grows.
 */
typedef struct exectime_capacity {
    const char *backend;
    uint64_t bytes;
} exectime_capacity;

/* Nodes that must run on one backend. Groups that share a node go to the same one. It is used in
 * arrays, so it never grows. */
typedef struct exectime_node_group {
    const size_t *nodes;
    size_t node_count;
    uint64_t state_bytes; /* what they keep there between runs, such as a KV cache */
    const char *backend;  /* NULL leaves the choice to the planner */
} exectime_node_group;

typedef struct exectime_plan_options {
    size_t struct_size;
    /* At most 32, each "id" or "id@device". None means every id that is stored or registered. */
    const char *const *backends;
    size_t backend_count;
    exectime_executor executor;
    /* Plan to measure the most of what is unmeasured, ops and then transfers, not to be fast. Plan,
     * run and record in rounds, until the summary's two `unmeasured` counts are 0, or no longer
     * fall because samples get lost. */
    bool profiling;
    /* Where the graph's inputs start and its outputs must end. It runs ops only if it is among the
     * backends. With NULL, inputs are wherever they are read and outputs stay where they are. */
    const char *host;
    bool guess; /* ask for costs with exectime_store_guess, so that few ops are unknown */
    const exectime_capacity *capacities; /* a backend without one has room for everything */
    size_t capacity_count;
    const exectime_node_group *groups;
    size_t group_count;
} exectime_plan_options;

typedef enum exectime_step_kind {
    EXECTIME_STEP_OP = 0,       /* run `node` on `backend` */
    EXECTIME_STEP_TRANSFER = 1, /* copy `value` from `from` to `backend` */
    EXECTIME_STEP_CONSTANT = 2  /* `node` reads and writes only weights: nothing runs */
} exectime_step_kind;

typedef struct exectime_step {
    size_t struct_size;
    exectime_step_kind kind;
    size_t node;    /* its number in the graph; SIZE_MAX for a transfer */
    size_t value;   /* its number in the graph; SIZE_MAX unless a transfer */
    size_t backend; /* a number for exectime_plan_backend */
    size_t from;    /* the same; equal to `backend` unless a transfer */
    int64_t start_ns;
    int64_t end_ns;
    /* Never NULL. Where its basis is unknown, an op lasts 0 and a transfer lasts the default. */
    const exectime_estimate *estimate;
} exectime_step;

typedef struct exectime_plan_summary {
    size_t struct_size;
    int64_t makespan_ns;      /* on one backend, the latency that a prediction gives */
    size_t unknown_ops;       /* ops that count 0, for lack of an estimate */
    size_t default_transfers; /* steps that were charged the default */
    /* What the profiling mode has left to do, before this plan runs: distinct ops on backends that
     * support them, and distinct transfers that some plan could need, without samples of their
     * own. Counted in that mode only, and without what groups and capacities rule out. */
    size_t unmeasured_ops;
    size_t unmeasured_transfers;
} exectime_plan_summary;

/* Any thread may plan, also while others record. Fails with EXECTIME_ERROR_ARGUMENT for a cycle or
 * for no backends, with EXECTIME_ERROR_UNSUPPORTED for an op or a group that no backend can run,
 * and with EXECTIME_ERROR_LIMIT, which says how many bytes it needs, for a graph that does not fit.
 */
EXECTIME_API exectime_status *exectime_plan_new(exectime_store *store, const exectime_graph *graph,
                                                const exectime_plan_options *options,
                                                exectime_plan **plan);

EXECTIME_API void exectime_plan_free(exectime_plan *plan);

/* What the calls below return lives as long as the plan; NULL for a number past the end. */

EXECTIME_API const exectime_plan_summary *exectime_plan_get_summary(const exectime_plan *plan);

/* The options' backends in their order, or else those found, sorted. A host that is not among them
 * comes last. */
EXECTIME_API const char *exectime_plan_backend(const exectime_plan *plan, size_t number);

/* The weights and state that the plan puts on a backend, whether or not it has a capacity. */
EXECTIME_API uint64_t exectime_plan_bytes_used(const exectime_plan *plan, size_t backend);

/* One step for each node and each transfer, by start time, and each after all that it needs. So
 * one thread can run them as they stand, or a thread per backend can run its own in this order. */
EXECTIME_API size_t exectime_plan_step_count(const exectime_plan *plan);
EXECTIME_API const exectime_step *exectime_plan_step(const exectime_plan *plan, size_t number);

/* The step of one of the graph's nodes. */
EXECTIME_API const exectime_step *exectime_plan_node_step(const exectime_plan *plan, size_t node);

/* Plans, and writes what `exectime plan` prints: its table, with a terminal's colours or not, or
 * its JSON. The options must name the backends. `unknown_ops` gets the summary's count. */
EXECTIME_API exectime_status *exectime_plan_write(exectime_store *store,
                                                  const exectime_graph *graph,
                                                  const exectime_plan_options *options, bool json,
                                                  bool colour, FILE *stream, size_t *unknown_ops);

#ifdef __cplusplus
}
#endif

#endif
