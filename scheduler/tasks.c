/* From a graph's nodes and values to tasks and flows. */
#include "libprofiler/base/error.h"
#include "scheduler/heap.h"
#include "scheduler/problem.h"

typedef struct value_uses {
    size_t writer;   /* a node, or XT_NONE */
    size_t *readers; /* nodes, once for each time that they read it */
    size_t reader_count;
    xt_flow *flow;
} value_uses;

typedef struct linker {
    xt_problem *problem;
    xt_arena scratch;
    size_t node_count;
    size_t value_count;
    value_uses *values;
    size_t *waiting; /* by node: its reads whose writers are not yet in order */
} linker;

exectime_status *xt_problem_blame(const xt_problem *problem, size_t node, exectime_status *error)
{
    const exectime_op *op = exectime_graph_node(problem->graph, node)->op;
    if (op->label && op->label[0])
        return xt_error_within(error, "node %zu (%s, op %s)", node, op->label, op->name);
    return xt_error_within(error, "node %zu (op %s)", node, op->name);
}

static const exectime_node *node_at(const linker *links, size_t number)
{
    return exectime_graph_node(links->problem->graph, number);
}

static exectime_status *find_uses(linker *links)
{
    for (size_t i = 0; i < links->value_count; i++)
        links->values[i].writer = XT_NONE;
    for (size_t number = 0; number < links->node_count; number++) {
        const exectime_node *node = node_at(links, number);
        for (size_t i = 0; i < node->write_count; i++)
            links->values[node->writes[i]].writer = number;
        for (size_t i = 0; i < node->read_count; i++)
            links->values[node->reads[i]].reader_count++;
    }
    for (size_t i = 0; i < links->value_count; i++) {
        value_uses *uses = &links->values[i];
        if (!XT_ARENA_NEW(&links->scratch, uses->readers, uses->reader_count))
            return xt_no_memory();
        uses->reader_count = 0;
    }
    for (size_t number = 0; number < links->node_count; number++) {
        const exectime_node *node = node_at(links, number);
        for (size_t i = 0; i < node->read_count; i++) {
            value_uses *uses = &links->values[node->reads[i]];
            uses->readers[uses->reader_count++] = number;
            links->waiting[number] += uses->writer != XT_NONE;
        }
    }
    return NULL;
}

static bool is_constant(const linker *links, const exectime_node *node)
{
    const exectime_graph *graph = links->problem->graph;
    for (size_t i = 0; i < node->write_count; i++)
        if (!exectime_graph_value(graph, node->writes[i])->weight)
            return false;
    /* The only weights with a flow are those that a task has to compute. */
    for (size_t i = 0; i < node->read_count; i++)
        if (!exectime_graph_value(graph, node->reads[i])->weight ||
            links->values[node->reads[i]].flow)
            return false;
    return node->write_count > 0;
}

/* `*added` is NULL for a value that ties its writer to nothing. */
static exectime_status *add_flow(linker *links, size_t number, size_t writer, xt_flow **added)
{
    xt_problem *problem = links->problem;
    const exectime_value *value = exectime_graph_value(problem->graph, number);
    value_uses *uses = &links->values[number];
    bool meets_host = problem->host != XT_NONE && !value->weight;
    bool to_host = meets_host && value->output && writer != XT_NONE;
    *added = NULL;
    if (writer == XT_NONE ? !meets_host : !uses->reader_count && !to_host)
        return NULL;
    xt_flow *flow = &problem->flows[problem->flow_count++];
    *flow =
        (xt_flow){.value = number, .writer = writer, .to_host = to_host, .weight = value->weight};
    *added = uses->flow = flow;
    return XT_ARENA_NEW(&problem->arena, flow->readers, uses->reader_count) ? NULL : xt_no_memory();
}

static exectime_status *add_task(linker *links, size_t node_number)
{
    xt_problem *problem = links->problem;
    const exectime_node *node = node_at(links, node_number);
    size_t number = problem->task_count++;
    xt_task *task = &problem->tasks[number];
    *task = (xt_task){.node = node_number, .leader = number, .next_tied = XT_NONE};
    if (!XT_ARENA_NEW(&problem->arena, task->reads, node->read_count) ||
        !XT_ARENA_NEW(&problem->arena, task->writes, node->write_count))
        return xt_no_memory();
    for (size_t i = 0; i < node->read_count; i++) {
        const value_uses *uses = &links->values[node->reads[i]];
        xt_flow *flow = uses->flow;
        if (!flow && uses->writer == XT_NONE)
            XT_TRY(add_flow(links, node->reads[i], XT_NONE, &flow));
        if (!flow || (flow->reader_count && flow->readers[flow->reader_count - 1] == number))
            continue;
        flow->readers[flow->reader_count++] = number;
        task->reads[task->read_count++] = flow;
    }
    problem->read_count += task->read_count;
    for (size_t i = 0; i < node->write_count; i++) {
        XT_TRY(add_flow(links, node->writes[i], number, &task->writes[task->write_count]));
        task->write_count += task->writes[task->write_count] != NULL;
    }
    return NULL;
}

/* A node that waits may only be downstream of the cycle, so go upstream until one repeats. */
static exectime_status *report_cycle(linker *links)
{
    size_t number = 0;
    while (!links->waiting[number])
        number++;
    while (links->waiting[number] != XT_NONE) {
        links->waiting[number] = XT_NONE;
        const size_t *read = node_at(links, number)->reads;
        do
            number = links->values[*read++].writer;
        while (number == XT_NONE || !links->waiting[number]);
    }
    return xt_problem_blame(
        links->problem, number,
        xt_error(EXECTIME_ERROR_ARGUMENT, "it needs its own result: the graph has a cycle"));
}

/* Takes the first node that is ready, so that a graph that is in order keeps it. */
static exectime_status *add_in_order(linker *links, xt_heap *ready)
{
    xt_problem *problem = links->problem;
    for (size_t number = 0; number < links->node_count; number++)
        if (!links->waiting[number])
            xt_heap_set(ready, number, 0);
    while (ready->count) {
        size_t number = xt_heap_pop(ready);
        const exectime_node *node = node_at(links, number);
        if (is_constant(links, node))
            problem->constants[problem->constant_count++].node = number;
        else
            XT_TRY(add_task(links, number));
        for (size_t i = 0; i < node->write_count; i++) {
            const value_uses *uses = &links->values[node->writes[i]];
            for (size_t reader = 0; reader < uses->reader_count; reader++)
                if (!--links->waiting[uses->readers[reader]])
                    xt_heap_set(ready, uses->readers[reader], 0);
        }
    }
    bool complete = problem->task_count + problem->constant_count == links->node_count;
    return complete ? NULL : report_cycle(links);
}

static exectime_status *link_tasks(linker *links)
{
    xt_problem *problem = links->problem;
    xt_heap ready;
    if (!XT_ARENA_NEW(&problem->arena, problem->tasks, links->node_count) ||
        !XT_ARENA_NEW(&problem->arena, problem->constants, links->node_count) ||
        !XT_ARENA_NEW(&problem->arena, problem->flows, links->value_count) ||
        !XT_ARENA_NEW(&links->scratch, links->values, links->value_count) ||
        !XT_ARENA_NEW(&links->scratch, links->waiting, links->node_count) ||
        !xt_heap_init(&ready, &links->scratch, links->node_count))
        return xt_no_memory();
    XT_TRY(find_uses(links));
    return add_in_order(links, &ready);
}

exectime_status *xt_problem_link_tasks(xt_problem *problem)
{
    linker links = {.problem = problem,
                    .node_count = exectime_graph_node_count(problem->graph),
                    .value_count = exectime_graph_value_count(problem->graph)};
    exectime_status *status = link_tasks(&links);
    xt_arena_release(&links.scratch);
    return status;
}
