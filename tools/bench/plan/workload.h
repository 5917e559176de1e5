/* Seeded random task graphs with their costs, as plain numbers and as a store and a graph. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <exectime/plan.h>

#define WORKLOAD_PLACES 5 /* up to 4 backends, and a host */
#define WORKLOAD_READS 4
#define WORKLOAD_GROUPS 2
#define WORKLOAD_NONE SIZE_MAX
#define WORKLOAD_UNSUPPORTED (-1)
#define WORKLOAD_UNKNOWN (-2)

extern const char *const workload_places[WORKLOAD_PLACES];

/* Without `irregular`: each node has a base cost of 10 to 200 µs, times 0.3 to 1.7 on each backend,
 * and 1 to 3 parents among the 8 nodes before it. Each edge is a value of its own. */
typedef struct workload_recipe {
    uint64_t seed;
    size_t node_count;
    size_t backend_count;
    size_t dearest_edge_us;
    /* Adds shared values, inputs, outputs, a host, transfers that differ by direction, and costs
     * that are zero, unknown or unsupported. */
    bool irregular;
    /* If not 0, each node reads a weight, and b0 has room for this percentage of them all. With
     * `irregular`, weights are shared, other backends have capacities, and there are groups. */
    size_t room_percent;
} workload_recipe;

typedef struct workload_node {
    int64_t cost[WORKLOAD_PLACES];
    size_t reads[WORKLOAD_READS];
    size_t read_count;
    size_t weight; /* a number for `weight_sizes`, if the recipe has room_percent */
} workload_node;

typedef struct workload_value {
    size_t writer; /* an earlier node than any reader, or WORKLOAD_NONE */
    size_t size;
    bool output;
} workload_value;

typedef struct workload {
    size_t backend_count;
    size_t host; /* a backend, the place after them, or WORKLOAD_NONE */
    int64_t ns_per_byte[WORKLOAD_PLACES][WORKLOAD_PLACES];
    workload_node *nodes;
    size_t node_count;
    workload_value *values;
    size_t value_count;
    uint64_t *weight_sizes; /* as many as the nodes; in the graph, they come after the values */
    exectime_capacity capacities[WORKLOAD_PLACES]; /* of the first backends */
    size_t capacity_count;
    exectime_node_group groups[WORKLOAD_GROUPS];
    size_t members[WORKLOAD_GROUPS][2];
    size_t group_count;
    exectime_store *store;
    exectime_graph *graph;
} workload;

/* Release it even after an error. It must not be moved if it has groups. */
exectime_status *workload_make(const workload_recipe *recipe, workload *load);
void workload_release(workload *load);

exectime_plan_options workload_options(const workload *load, exectime_executor executor);

/* What a plan must charge there, or a negative number if it may not put the node there. */
int64_t workload_cost(const workload *load, size_t node, size_t backend);

/* 0 from or to WORKLOAD_NONE. */
int64_t workload_move(const workload *load, size_t value, size_t from, size_t to);

#endif
