#include "tools/bench/plan/workload.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "scheduler/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const workload_places[WORKLOAD_PLACES] = {"b0", "b1", "b2", "b3", "b4"};

typedef struct maker {
    const workload_recipe *recipe;
    workload *load;
    uint64_t random;
} maker;

static size_t between(maker *make, size_t least, size_t most)
{
    return least + xt_random_below(&make->random, most - least + 1);
}

static bool oddity(maker *make, size_t one_in)
{
    return make->recipe->irregular && between(make, 1, one_in) == 1;
}

static size_t new_value(maker *make, size_t writer)
{
    workload *load = make->load;
    size_t size = between(make, 1, make->recipe->dearest_edge_us);
    load->values[load->value_count] = (workload_value){writer, size, oddity(make, 5)};
    return load->value_count++;
}

static void choose_costs(maker *make, workload_node *node)
{
    size_t count = make->load->backend_count;
    size_t base = between(make, 10, 200);
    size_t supported = between(make, 0, count - 1);
    for (size_t backend = 0; backend < count; backend++) {
        int64_t cost = (int64_t)(base * between(make, 300, 1700) / 1000) * XT_MICROSECOND;
        if (oddity(make, 12))
            cost = 0;
        else if (oddity(make, 12))
            cost = WORKLOAD_UNKNOWN;
        else if (backend != supported && oddity(make, 10))
            cost = WORKLOAD_UNSUPPORTED;
        node->cost[backend] = cost;
    }
}

static void choose_reads(maker *make, size_t number)
{
    workload *load = make->load;
    workload_node *node = &load->nodes[number];
    size_t reach = number < 8 ? number : 8;
    size_t wanted = oddity(make, 8) ? 0 : between(make, 1, 3);
    for (unsigned taken = 0; node->read_count < wanted && node->read_count < reach;) {
        size_t back = between(make, 1, reach);
        if (taken >> back & 1)
            continue;
        taken |= 1U << back;
        /* The first few values are shared by many nodes, the latest by a few. */
        size_t made = load->value_count;
        if (made && oddity(make, 4))
            node->reads[node->read_count++] = between(make, 0, made > 1);
        else if (made > 3 && oddity(make, 3))
            node->reads[node->read_count++] = between(make, made - 4, made - 1);
        else
            node->reads[node->read_count++] = new_value(make, number - back);
    }
    if (oddity(make, 4))
        node->reads[node->read_count++] = new_value(make, WORKLOAD_NONE);
    if (oddity(make, 4))
        load->values[new_value(make, number)].output = true;
}

static void choose_limits(maker *make)
{
    workload *load = make->load;
    uint64_t total = 0;
    for (size_t node = 0; node < load->node_count; node++) {
        total += load->weight_sizes[node] = between(make, 1, 1000);
        load->nodes[node].weight = oddity(make, 4) ? between(make, 0, node) : node;
    }
    do
        load->capacities[load->capacity_count] = (exectime_capacity){
            workload_places[load->capacity_count], total * make->recipe->room_percent / 100};
    while (++load->capacity_count < load->backend_count && make->recipe->irregular &&
           !oddity(make, 4));
    for (; load->group_count < WORKLOAD_GROUPS && oddity(make, 2); load->group_count++) {
        size_t *members = load->members[load->group_count];
        members[0] = between(make, 0, load->node_count - 1);
        members[1] = between(make, 0, load->node_count - 1);
        load->groups[load->group_count] =
            (exectime_node_group){members, 2, between(make, 0, 500), NULL};
    }
}

static exectime_status *add_value(workload *load, size_t number)
{
    size_t size = load->values[number].size;
    for (size_t from = 0; from <= load->backend_count; from++)
        for (size_t to = 0; to <= load->backend_count; to++)
            if (from != to)
                XT_TRY(exectime_store_record_transfer(load->store, workload_places[from],
                                                      workload_places[to], 2 * size, false,
                                                      workload_move(load, number, from, to)));
    exectime_value value = {sizeof value, .size = size, .output = load->values[number].output};
    return exectime_graph_add_value(load->graph, &value, NULL);
}

/* `writes` has room for all values. */
static exectime_status *add_node(workload *load, size_t number, size_t *writes)
{
    const workload_node *made = &load->nodes[number];
    char name[32];
    snprintf(name, sizeof name, "T%zu", number);
    exectime_op op = {sizeof op, .name = name, .size = 8};
    for (size_t backend = 0; backend < load->backend_count; backend++) {
        const char *place = workload_places[backend];
        if (made->cost[backend] == WORKLOAD_UNSUPPORTED)
            XT_TRY(exectime_store_mark_unsupported(load->store, place, &op));
        else if (made->cost[backend] != WORKLOAD_UNKNOWN)
            XT_TRY(exectime_store_record(load->store, place, &op, made->cost[backend]));
    }
    size_t reads[WORKLOAD_READS + 1];
    memcpy(reads, made->reads, sizeof made->reads);
    reads[made->read_count] = load->value_count + made->weight;
    exectime_node node = {sizeof node, .op = &op, .reads = reads,
                          .read_count = made->read_count + (load->capacity_count > 0),
                          .writes = writes};
    for (size_t value = 0; value < load->value_count; value++)
        if (load->values[value].writer == number)
            writes[node.write_count++] = value;
    return exectime_graph_add_node(load->graph, &node, NULL);
}

static exectime_status *describe(workload *load)
{
    XT_TRY(exectime_store_open(NULL, NULL, &load->store));
    XT_TRY(exectime_graph_new(&load->graph));
    for (size_t value = 0; value < load->value_count; value++)
        XT_TRY(add_value(load, value));
    for (size_t i = 0; i < load->node_count && load->capacity_count; i++) {
        exectime_value weight = {sizeof weight, .weight = true, .size = load->weight_sizes[i]};
        XT_TRY(exectime_graph_add_value(load->graph, &weight, NULL));
    }
    size_t *writes = calloc(load->value_count + 1, sizeof *writes);
    exectime_status *status = writes ? NULL : xt_no_memory();
    for (size_t node = 0; node < load->node_count && !status; node++)
        status = add_node(load, node, writes);
    free(writes);
    return status;
}

exectime_status *workload_make(const workload_recipe *recipe, workload *load)
{
    *load = (workload){.backend_count = recipe->backend_count,
                       .nodes = calloc(recipe->node_count, sizeof *load->nodes),
                       .node_count = recipe->node_count,
                       .weight_sizes = calloc(recipe->node_count, sizeof *load->weight_sizes),
                       .values =
                           calloc(recipe->node_count * (WORKLOAD_READS + 1), sizeof *load->values)};
    if (!load->nodes || !load->values || !load->weight_sizes)
        return xt_no_memory();
    maker make = {recipe, load, recipe->seed * UINT64_C(0x9e3779b97f4a7c15)};
    load->host = oddity(&make, 2) ? between(&make, 0, load->backend_count) : WORKLOAD_NONE;
    for (size_t from = 0; from < WORKLOAD_PLACES; from++)
        for (size_t to = 0; to < WORKLOAD_PLACES; to++)
            load->ns_per_byte[from][to] =
                oddity(&make, 2) ? (int64_t)between(&make, 0, 2000) : XT_MICROSECOND;
    for (size_t node = 0; node < load->node_count; node++) {
        choose_costs(&make, &load->nodes[node]);
        choose_reads(&make, node);
    }
    if (recipe->room_percent)
        choose_limits(&make);
    return describe(load);
}

void workload_release(workload *load)
{
    exectime_graph_free(load->graph);
    exectime_store_free(load->store);
    free(load->nodes);
    free(load->values);
    free(load->weight_sizes);
}

exectime_plan_options workload_options(const workload *load, exectime_executor executor)
{
    return (exectime_plan_options){
        .struct_size = sizeof(exectime_plan_options),
        .backends = workload_places,
        .backend_count = load->backend_count,
        .executor = executor,
        .host = load->host == WORKLOAD_NONE ? NULL : workload_places[load->host],
        .capacities = load->capacities,
        .capacity_count = load->capacity_count,
        .groups = load->groups,
        .group_count = load->group_count,
    };
}

int64_t workload_cost(const workload *load, size_t node, size_t backend)
{
    const int64_t *costs = load->nodes[node].cost;
    if (costs[backend] != WORKLOAD_UNKNOWN)
        return costs[backend];
    for (size_t other = 0; other < load->backend_count; other++)
        if (costs[other] >= 0)
            return WORKLOAD_UNKNOWN;
    return 0;
}

int64_t workload_move(const workload *load, size_t value, size_t from, size_t to)
{
    if (from == to || from == WORKLOAD_NONE || to == WORKLOAD_NONE)
        return 0;
    return (int64_t)load->values[value].size * load->ns_per_byte[from][to];
}
