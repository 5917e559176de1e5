/* Asks the store once for each distinct op and each distinct size of value. */
#include "libprofiler/base/error.h"
#include "libprofiler/base/hash.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/shape.h"
#include "scheduler/problem.h"
#include "store/device_choice.h"
#include "store/estimate/expect.h"
#include "store/estimate/latency.h"

#include <math.h>

typedef struct known_costs {
    UT_hash_handle hh;
    void *costs;      /* NULL while new */
    uint64_t head[3]; /* with the text that follows, the hash key */
    char text[];
} known_costs;

typedef struct lookup {
    xt_problem *problem;
    known_costs *ops;
    known_costs *moves;
    xt_disturbance machines[XT_MAX_BACKENDS];
} lookup;

/* NULL without memory. */
static known_costs *find_or_add(known_costs **table, const uint64_t head[3], const char *name,
                                const char *shape)
{
    size_t text_size = strlen(name) + 1 + strlen(shape) + 1;
    known_costs *added = calloc(1, sizeof *added + text_size);
    if (!added)
        return NULL;
    memcpy(added->head, head, sizeof added->head);
    stpcpy(stpcpy(added->text, name) + 1, shape);
    const char *key = (const char *)added + offsetof(known_costs, head);
    unsigned key_size = (unsigned)(sizeof added->head + text_size);
    known_costs *found;
    HASH_FIND(hh, *table, key, key_size, found);
    if (found) {
        free(added);
        return found;
    }
    HASH_ADD_KEYPTR(hh, *table, key, key_size, added);
    return XT_HASH_KEEP(added);
}

static exectime_status *expect_op(const lookup *asking, const exectime_node *node,
                                  xt_op_costs *costs)
{
    xt_problem *problem = asking->problem;
    if (!XT_ARENA_NEW(&problem->arena, costs->estimates, problem->backend_count) ||
        !XT_ARENA_NEW(&problem->arena, costs->cost, problem->backend_count) ||
        !XT_ARENA_NEW(&problem->arena, costs->gaps, 1))
        return xt_no_memory();
    for (size_t backend = 0; backend < problem->backend_count; backend++) {
        exectime_estimate *estimate = &costs->estimates[backend];
        estimate->struct_size = sizeof *estimate;
        xt_asking how = {.guess = problem->guess, .unstalled = asking->machines[backend].stalls};
        XT_TRY(xt_store_expect(problem->store, problem->places[backend], node->op, how, estimate));
        if (estimate->basis == EXECTIME_BASIS_UNSUPPORTED)
            continue;
        if (node->unshaped)
            *estimate = (exectime_estimate){.struct_size = sizeof *estimate};
        costs->cost[backend] = xt_min(estimate->cost_ns, problem->cost_cap);
        costs->supported |= xt_only(backend);
        if (estimate->basis != EXECTIME_BASIS_UNKNOWN)
            costs->known |= xt_only(backend);
        if (estimate->basis != EXECTIME_BASIS_MEASURED)
            costs->gaps->unmeasured |= xt_only(backend);
    }
    xt_op_allow(costs, costs->known ? costs->known : costs->supported);
    return NULL;
}

exectime_status *xt_problem_confine(xt_problem *problem, size_t task, xt_place_set allowed)
{
    xt_op_costs *own;
    if (!XT_ARENA_NEW(&problem->arena, own, 1))
        return xt_no_memory();
    *own = *problem->tasks[task].op;
    xt_op_allow(own, allowed);
    problem->tasks[task].op = own;
    return NULL;
}

static exectime_status *look_up_op(lookup *asking, xt_task *task)
{
    xt_problem *problem = asking->problem;
    const exectime_node *node = exectime_graph_node(problem->graph, task->node);
    const exectime_op *op = node->op;
    char *shape;
    XT_TRY(xt_shape_format(op, &shape));
    const uint64_t head[] = {op->size, node->unshaped ? 2U + op->quantized : op->quantized,
                             op->work};
    known_costs *known = find_or_add(&asking->ops, head, op->name, shape);
    free(shape);
    if (!known)
        return xt_no_memory();
    task->op = known->costs;
    if (task->op)
        return NULL;
    if (!XT_ARENA_NEW(&problem->arena, task->op, 1))
        return xt_no_memory();
    known->costs = task->op;
    return expect_op(asking, node, task->op);
}

exectime_status *xt_problem_expect_move(const xt_problem *problem, const xt_flow *flow, size_t from,
                                        size_t to, exectime_estimate *estimate, int64_t *charged)
{
    const exectime_value *value = exectime_graph_value(problem->graph, flow->value);
    *estimate = (exectime_estimate){.struct_size = sizeof *estimate};
    XT_TRY(exectime_store_expect_transfer(problem->store, problem->places[from],
                                          problem->places[to], xt_multiply_count(value->size, 2),
                                          value->quantized, estimate));
    *charged =
        estimate->basis == EXECTIME_BASIS_UNKNOWN || estimate->basis == EXECTIME_BASIS_UNSUPPORTED
            ? EXECTIME_DEFAULT_TRANSFER_NS +
                  (int64_t)(value->size / EXECTIME_DEFAULT_TRANSFER_BYTES_PER_NS)
            : estimate->cost_ns;
    return NULL;
}

static exectime_status *expect_moves(const lookup *asking, const xt_flow *flow)
{
    xt_problem *problem = asking->problem;
    xt_move_costs *costs = flow->move;
    size_t count = problem->place_count;
    if (!XT_ARENA_NEW(&problem->arena, costs->cost, count * count) ||
        !XT_ARENA_NEW(&problem->arena, costs->gaps, count))
        return xt_no_memory();
    for (size_t from = 0; from < count && !flow->weight; from++)
        for (size_t to = 0; to < count; to++) {
            if (from == to)
                continue;
            exectime_estimate estimate;
            int64_t charged;
            XT_TRY(xt_problem_expect_move(problem, flow, from, to, &estimate, &charged));
            bool shunned = estimate.basis == EXECTIME_BASIS_UNSUPPORTED;
            costs->cost[from * count + to] =
                shunned ? problem->cost_cap : xt_min(charged, problem->cost_cap);
            if (!shunned && estimate.basis != EXECTIME_BASIS_MEASURED)
                costs->gaps[from].unmeasured |= xt_only(to);
        }
    return NULL;
}

static exectime_status *look_up_moves(lookup *asking, xt_flow *flow)
{
    xt_problem *problem = asking->problem;
    const exectime_value *value = exectime_graph_value(problem->graph, flow->value);
    const uint64_t head[] = {value->size, value->quantized, value->weight};
    known_costs *known = find_or_add(&asking->moves, head, "", "");
    if (!known)
        return xt_no_memory();
    flow->move = known->costs;
    if (flow->move)
        return NULL;
    if (!XT_ARENA_NEW(&problem->arena, flow->move, 1))
        return xt_no_memory();
    known->costs = flow->move;
    return expect_moves(asking, flow);
}

/* With `ops`, the latency of a run of them; else what the machine did to the backend. */
static exectime_status *ask_workloads(lookup *asking, size_t backend, const xt_run_ops *ops,
                                      double *latency_ns)
{
    exectime_store *store = asking->problem->store;
    xt_device_choice place;
    xt_store_lock(store);
    exectime_status *status =
        xt_choose_device_to_query(store, asking->problem->places[backend], &place);
    if (!status && ops)
        *latency_ns = xt_latency_of(&store->table, place.id, place.device, *ops).ns;
    else if (!status)
        asking->machines[backend] = xt_disturbance_of(&store->table, place.id, place.device);
    xt_store_unlock(store);
    return status;
}

/* Scales a backend's costs so that they add up to the latency that a prediction gives. */
static exectime_status *fit_to_latency(lookup *asking, size_t backend)
{
    const xt_problem *problem = asking->problem;
    xt_run_ops ops = {0};
    double costs_ns = 0, latency_ns = 0;
    for (size_t i = 0; i < problem->task_count; i++) {
        const exectime_estimate *estimate = &problem->tasks[i].op->estimates[backend];
        xt_run_ops_add(&ops, estimate, false, asking->machines[backend].slowdown);
        costs_ns += (double)estimate->cost_ns;
    }
    XT_TRY(ask_workloads(asking, backend, &ops, &latency_ns));
    if (costs_ns <= 0 || fabs(latency_ns - costs_ns) < 1)
        return NULL;
    for (known_costs *known = asking->ops; known; known = known->hh.next) {
        xt_op_costs *op = known->costs;
        int64_t *cost_ns = &op->estimates[backend].cost_ns;
        *cost_ns = xt_ns_from_double((double)*cost_ns * (latency_ns / costs_ns) + 0.5);
        op->cost[backend] = xt_min(*cost_ns, problem->cost_cap);
        xt_op_allow(op, op->allowed);
    }
    return NULL;
}

static exectime_status *look_up_all(lookup *asking)
{
    xt_problem *problem = asking->problem;
    for (size_t backend = 0; backend < problem->backend_count; backend++)
        XT_TRY(ask_workloads(asking, backend, NULL, NULL));
    for (size_t i = 0; i < problem->task_count; i++) {
        xt_task *task = &problem->tasks[i];
        exectime_status *status = look_up_op(asking, task);
        if (!status && !task->op->supported)
            status = xt_error(EXECTIME_ERROR_UNSUPPORTED, "it is unsupported on %s",
                              problem->backend_count == 1 ? problem->places[0] : "every backend");
        if (status)
            return xt_problem_blame(problem, task->node, status);
    }
    for (size_t i = 0; i < problem->constant_count; i++)
        XT_TRY(look_up_op(asking, &problem->constants[i]));
    for (size_t backend = 0; backend < problem->backend_count; backend++)
        XT_TRY(fit_to_latency(asking, backend));
    for (size_t i = 0; i < problem->flow_count; i++)
        XT_TRY(look_up_moves(asking, &problem->flows[i]));
    return NULL;
}

exectime_status *xt_problem_look_up_costs(xt_problem *problem)
{
    /* No sum that a planner forms has more terms, and bounds add a few such sums. */
    size_t terms = (1 + problem->task_count + problem->read_count + problem->flow_count) *
                   problem->place_count;
    problem->cost_cap = INT64_MAX / 4 / (int64_t)terms;
    lookup asking = {.problem = problem};
    exectime_status *status = look_up_all(&asking);
    XT_HASH_FREE(asking.ops, free);
    XT_HASH_FREE(asking.moves, free);
    return status;
}
