/* A graph with its costs, as the planners see it. */
#ifndef XT_PROBLEM_H
#define XT_PROBLEM_H

#include "libprofiler/base/arena.h"

#include <exectime/plan.h>

#define XT_MAX_BACKENDS EXECTIME_PLAN_MAX_BACKENDS
#define XT_NONE SIZE_MAX

/* The places are the backends, and after them a host that runs no ops, if there is one. */
typedef uint64_t xt_place_set;

static inline xt_place_set xt_only(size_t place)
{
    return UINT64_C(1) << place;
}

static inline size_t xt_first_of(xt_place_set set)
{
    return (size_t)__builtin_ctzll(set);
}

#define XT_EACH_PLACE(place, set)                                                                  \
    for (xt_place_set place##_left = (set); place##_left; place##_left = 0)                        \
        for (size_t place; place##_left && ((place) = xt_first_of(place##_left), true);            \
             place##_left &= place##_left - 1)

static inline int64_t xt_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t xt_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The places that lack samples of an op, or of a move from one source. */
typedef struct xt_gaps {
    xt_place_set unmeasured; /* the profiling mode clears what its placement will measure */
    xt_place_set counted;    /* those that it has counted as needed */
} xt_gaps;

/* What nodes with the same op share. Each `cost` here is capped, so low that no sum of them in a
 * plan can overflow; the finished plan is timed from the estimates. */
typedef struct xt_op_costs {
    exectime_estimate *estimates; /* by backend, as is `cost` */
    int64_t *cost;
    int64_t least_cost;
    xt_place_set supported;
    xt_place_set known;
    xt_place_set allowed; /* known, or else supported */
    xt_gaps *gaps;        /* shared even by tasks that were confined */
} xt_op_costs;

/* What values of the same size share. */
typedef struct xt_move_costs {
    int64_t *cost; /* [from * place_count + to]; 0 where they are equal */
    xt_gaps *gaps; /* by source */
} xt_move_costs;

/* A value that ties tasks to each other or to the host. */
typedef struct xt_flow {
    size_t value;
    size_t writer;   /* a task, or XT_NONE for an input on the host */
    size_t *readers; /* tasks, ascending, each once */
    size_t reader_count;
    bool to_host;
    bool weight; /* it orders its tasks, and never moves */
    xt_move_costs *move;
} xt_flow;

/* A weight, or a group's state. It takes room once on each backend that has a task that uses it. */
typedef struct xt_load {
    uint64_t bytes;
    size_t user_count;
} xt_load;

/* A node that has to run. Tasks are numbered so that each comes after those that it reads from. */
typedef struct xt_task {
    size_t node;
    xt_op_costs *op;
    xt_flow **reads;
    size_t read_count;
    xt_flow **writes;
    size_t write_count;
    size_t *loads; /* those that it holds, each once */
    size_t load_count;
    size_t leader;    /* the first of the tasks that must share its backend; itself if none is */
    size_t next_tied; /* the next of them, or XT_NONE */
} xt_task;

typedef struct xt_problem {
    xt_arena arena; /* owns all of the arrays */
    exectime_store *store;
    const exectime_graph *graph;
    bool guess;
    const char **places;
    size_t place_count;
    size_t backend_count;
    size_t host; /* a place, or XT_NONE */
    xt_task *tasks;
    size_t task_count;
    xt_task *constants; /* the other nodes, in an order of their own, without flows */
    size_t constant_count;
    xt_flow *flows;
    size_t flow_count;
    size_t read_count; /* of all tasks together */
    int64_t cost_cap;  /* no cost of an op or a move is higher */
    xt_load *loads;
    size_t load_count;
    uint64_t capacities[XT_MAX_BACKENDS]; /* UINT64_MAX for none */
    xt_place_set capped;
} xt_problem;

/* The stages of making a problem, once its store and graph are set. The places' names go in
 * `names`, to outlive the problem. */
exectime_status *xt_problem_find_places(xt_problem *problem, const exectime_plan_options *options,
                                        xt_arena *names);
exectime_status *xt_problem_link_tasks(xt_problem *problem);
exectime_status *xt_problem_look_up_costs(xt_problem *problem);
exectime_status *xt_problem_add_limits(xt_problem *problem, const exectime_plan_options *options);

/* Fails for a name that is none of the backends. */
exectime_status *xt_problem_find_backend(const xt_problem *problem, const char *name,
                                         size_t *backend);

/* Gives a task costs of its own, which allow it only there. */
exectime_status *xt_problem_confine(xt_problem *problem, size_t task, xt_place_set allowed);

/* Asks the store. `charged` is the estimate's cost, or the default. */
exectime_status *xt_problem_expect_move(const xt_problem *problem, const xt_flow *flow, size_t from,
                                        size_t to, exectime_estimate *estimate, int64_t *charged);

/* Puts "node 3 (conv1, op Conv)" before the message. */
exectime_status *xt_problem_blame(const xt_problem *problem, size_t node, exectime_status *error);

static inline int64_t xt_move_cost(const xt_problem *problem, const xt_flow *flow, size_t from,
                                   size_t to)
{
    return flow->move->cost[from * problem->place_count + to];
}

/* Where a flow starts, given each task's backend. */
static inline size_t xt_flow_source(const xt_problem *problem, const xt_flow *flow,
                                    const uint8_t *backends)
{
    return flow->writer == XT_NONE ? problem->host : backends[flow->writer];
}

static inline xt_place_set xt_flow_destinations(const xt_problem *problem, const xt_flow *flow,
                                                const uint8_t *backends)
{
    xt_place_set destinations = flow->to_host ? xt_only(problem->host) : 0;
    for (size_t i = 0; i < flow->reader_count; i++)
        destinations |= xt_only(backends[flow->readers[i]]);
    return destinations;
}

/* Call it again after changing the costs. */
static inline void xt_op_allow(xt_op_costs *op, xt_place_set allowed)
{
    op->allowed = allowed;
    op->least_cost = INT64_MAX;
    XT_EACH_PLACE (backend, allowed)
        op->least_cost = xt_min(op->least_cost, op->cost[backend]);
}

/* `wish` if the op may go there, else where it costs least. It must be supported somewhere. */
static inline uint8_t xt_backend_for(const xt_op_costs *op, size_t wish)
{
    if (wish != XT_NONE && op->allowed & xt_only(wish))
        return (uint8_t)wish;
    xt_place_set left = op->allowed;
    while (op->cost[xt_first_of(left)] != op->least_cost)
        left &= left - 1;
    return (uint8_t)xt_first_of(left);
}

#endif
