/* From the options' capacities and groups to the problem's loads and ties. */
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "scheduler/problem.h"

/* So that no sum of bytes over all backends can overflow. */
#define MOST_BYTES (UINT64_C(1) << 57)

typedef struct limiter {
    xt_problem *problem;
    const exectime_plan_options *options;
    size_t *task_of;     /* by node; XT_NONE for a constant */
    uint64_t *states;    /* by task: of the groups that it is the first to run in */
    xt_place_set *named; /* by task: the backends that its groups name */
} limiter;

static exectime_status *add_capacities(xt_problem *problem, const exectime_plan_options *options)
{
    for (size_t backend = 0; backend < problem->backend_count; backend++)
        problem->capacities[backend] = UINT64_MAX;
    for (size_t i = 0; i < options->capacity_count; i++) {
        const exectime_capacity *capacity = &options->capacities[i];
        size_t backend;
        XT_TRY(xt_error_within(xt_problem_find_backend(problem, capacity->backend, &backend),
                               "a capacity"));
        if (problem->capped & xt_only(backend))
            return xt_error(EXECTIME_ERROR_ARGUMENT, "%s has two capacities", capacity->backend);
        problem->capped |= xt_only(backend);
        problem->capacities[backend] = capacity->bytes;
    }
    return NULL;
}

static size_t find_leader(xt_task *tasks, size_t task)
{
    while (tasks[task].leader != task)
        task = tasks[task].leader = tasks[tasks[task].leader].leader;
    return task;
}

static exectime_status *add_group(limiter *limits, const exectime_node_group *group)
{
    xt_task *tasks = limits->problem->tasks;
    size_t first = XT_NONE;
    if (group->node_count && !group->nodes)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "there is a count of nodes and no array");
    for (size_t i = 0; i < group->node_count; i++) {
        if (group->nodes[i] >= exectime_graph_node_count(limits->problem->graph))
            return xt_error(EXECTIME_ERROR_ARGUMENT, "there is no node %zu", group->nodes[i]);
        size_t task = limits->task_of[group->nodes[i]];
        if (task == XT_NONE)
            continue;
        first = first == XT_NONE ? task : first;
        size_t ours = find_leader(tasks, first);
        size_t theirs = find_leader(tasks, task);
        tasks[ours].leader = tasks[theirs].leader = ours < theirs ? ours : theirs;
    }
    size_t backend = 0;
    if (group->backend)
        XT_TRY(xt_problem_find_backend(limits->problem, group->backend, &backend));
    if (first == XT_NONE)
        return group->state_bytes
                   ? xt_error(EXECTIME_ERROR_ARGUMENT, "it has state, and no node that runs")
                   : NULL;
    limits->named[first] |= group->backend ? xt_only(backend) : 0;
    limits->states[first] =
        xt_add_count(limits->states[first], xt_multiply_count(group->state_bytes, 1));
    return NULL;
}

/* Allows the tasks that follow a leader where all of them may go. */
static exectime_status *agree(limiter *limits, size_t leader)
{
    xt_problem *problem = limits->problem;
    xt_task *tasks = problem->tasks;
    xt_place_set supported = UINT64_MAX;
    xt_place_set allowed = UINT64_MAX;
    xt_place_set named = 0;
    for (size_t task = leader; task != XT_NONE; task = tasks[task].next_tied) {
        supported &= tasks[task].op->supported;
        allowed &= tasks[task].op->allowed;
        named |= limits->named[task];
    }
    if (named & (named - 1))
        return xt_error(EXECTIME_ERROR_ARGUMENT, "its groups name different backends");
    if (named && !(named & supported))
        return xt_error(EXECTIME_ERROR_UNSUPPORTED, "its group cannot run on %s",
                        problem->places[xt_first_of(named)]);
    if (!supported)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED, "no backend can run all of its group");
    if (named || !allowed)
        allowed = named ? named : supported;
    for (size_t task = leader; task != XT_NONE; task = tasks[task].next_tied)
        XT_TRY(xt_problem_confine(problem, task, allowed));
    return NULL;
}

static exectime_status *add_groups(limiter *limits)
{
    xt_problem *problem = limits->problem;
    xt_task *tasks = problem->tasks;
    for (size_t node = 0; node < exectime_graph_node_count(problem->graph); node++)
        limits->task_of[node] = XT_NONE;
    for (size_t task = 0; task < problem->task_count; task++)
        limits->task_of[tasks[task].node] = task;
    for (size_t i = 0; i < limits->options->group_count; i++)
        XT_TRY(xt_error_within(add_group(limits, &limits->options->groups[i]), "group %zu", i));
    for (size_t task = problem->task_count; task--;) {
        size_t leader = tasks[task].leader = find_leader(tasks, task);
        if (leader != task) {
            tasks[task].next_tied = tasks[leader].next_tied;
            tasks[leader].next_tied = task;
        } else if (tasks[task].next_tied != XT_NONE || limits->named[task]) {
            exectime_status *status = agree(limits, task);
            if (status)
                return xt_problem_blame(problem, tasks[task].node, status);
        }
    }
    return NULL;
}

static void hold(xt_problem *problem, xt_task *task, size_t load, uint64_t bytes)
{
    problem->loads[load].bytes = xt_multiply_count(bytes, 1);
    problem->loads[load].user_count++;
    task->loads[task->load_count++] = load;
}

/* A weight's load has its value's number. States come after them. */
static exectime_status *add_loads(const limiter *limits)
{
    xt_problem *problem = limits->problem;
    problem->load_count = exectime_graph_value_count(problem->graph);
    const xt_task **last_users;
    if (!XT_ARENA_NEW(&problem->arena, last_users, problem->load_count) ||
        !XT_ARENA_NEW(&problem->arena, problem->loads,
                      problem->load_count + limits->options->group_count))
        return xt_no_memory();
    for (size_t number = 0; number < problem->task_count; number++) {
        xt_task *task = &problem->tasks[number];
        const exectime_node *node = exectime_graph_node(problem->graph, task->node);
        if (!XT_ARENA_NEW(&problem->arena, task->loads, node->read_count + 1))
            return xt_no_memory();
        for (size_t i = 0; i < node->read_count; i++) {
            const exectime_value *value = exectime_graph_value(problem->graph, node->reads[i]);
            if (value->weight && last_users[node->reads[i]] != task)
                hold(problem, task, node->reads[i], value->size);
            last_users[node->reads[i]] = task;
        }
        if (limits->states[number])
            hold(problem, task, problem->load_count++, limits->states[number]);
    }
    uint64_t total = 0;
    for (size_t load = 0; load < problem->load_count; load++)
        total = xt_add_count(total, problem->loads[load].bytes);
    if (problem->capped && total > MOST_BYTES)
        return xt_error(EXECTIME_ERROR_LIMIT, "the weights and state come to over 2^57 bytes");
    return NULL;
}

exectime_status *xt_problem_add_limits(xt_problem *problem, const exectime_plan_options *options)
{
    if ((options->capacity_count && !options->capacities) ||
        (options->group_count && !options->groups))
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "there is a count of capacities or groups, and no array");
    limiter limits = {.problem = problem, .options = options};
    if (!XT_ARENA_NEW(&problem->arena, limits.task_of, exectime_graph_node_count(problem->graph)) ||
        !XT_ARENA_NEW(&problem->arena, limits.states, problem->task_count) ||
        !XT_ARENA_NEW(&problem->arena, limits.named, problem->task_count))
        return xt_no_memory();
    XT_TRY(add_capacities(problem, options));
    XT_TRY(add_groups(&limits));
    return add_loads(&limits);
}
