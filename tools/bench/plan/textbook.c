#include "tools/bench/plan/textbook.h"

#include <math.h>
#include <stdlib.h>

typedef struct job {
    double rank;
    double optimistic[WORKLOAD_PLACES]; /* PEFT's table; zero for HEFT */
    bool placed;
    size_t backend;
    int64_t start;
    int64_t end;
    struct job *next; /* on its backend */
} job;

/* In a regular workload, all pairs of backends cost the same. */
static double edge_cost(const workload *load, size_t value)
{
    return (double)workload_move(load, value, 0, 1);
}

static void rank_for_heft(const workload *load, job *jobs)
{
    for (size_t number = load->node_count; number--;) {
        const workload_node *node = &load->nodes[number];
        for (size_t backend = 0; backend < load->backend_count; backend++)
            jobs[number].rank += (double)node->cost[backend] / (double)load->backend_count;
        for (size_t i = 0; i < node->read_count; i++) {
            job *parent = &jobs[load->values[node->reads[i]].writer];
            parent->rank = fmax(parent->rank, edge_cost(load, node->reads[i]) + jobs[number].rank);
        }
    }
}

static void rank_for_peft(const workload *load, job *jobs)
{
    for (size_t number = load->node_count; number--;) {
        const workload_node *node = &load->nodes[number];
        for (size_t here = 0; here < load->backend_count; here++) {
            jobs[number].rank += jobs[number].optimistic[here] / (double)load->backend_count;
            for (size_t i = 0; i < node->read_count; i++) {
                double least = INFINITY;
                for (size_t there = 0; there < load->backend_count; there++)
                    least = fmin(least, jobs[number].optimistic[there] + (double)node->cost[there] +
                                            (here == there ? 0 : edge_cost(load, node->reads[i])));
                job *parent = &jobs[load->values[node->reads[i]].writer];
                parent->optimistic[here] = fmax(parent->optimistic[here], least);
            }
        }
    }
}

static size_t highest_ready(const workload *load, const job *jobs)
{
    size_t best = WORKLOAD_NONE;
    for (size_t number = 0; number < load->node_count; number++) {
        bool ready = !jobs[number].placed;
        for (size_t i = 0; i < load->nodes[number].read_count; i++)
            ready &= jobs[load->values[load->nodes[number].reads[i]].writer].placed;
        if (ready && (best == WORKLOAD_NONE || jobs[number].rank > jobs[best].rank))
            best = number;
    }
    return best;
}

static void place(const workload *load, job *jobs, size_t number, job **queues)
{
    const workload_node *node = &load->nodes[number];
    job *own = &jobs[number];
    job **best_link = queues;
    double best_score = INFINITY;
    for (size_t backend = 0; backend < load->backend_count; backend++) {
        int64_t start = 0;
        for (size_t i = 0; i < node->read_count; i++) {
            const job *parent = &jobs[load->values[node->reads[i]].writer];
            int64_t at =
                parent->end + workload_move(load, node->reads[i], parent->backend, backend);
            start = at > start ? at : start;
        }
        job **link = &queues[backend];
        for (; *link && start + node->cost[backend] > (*link)->start; link = &(*link)->next)
            start = (*link)->end > start ? (*link)->end : start;
        double score = (double)(start + node->cost[backend]) + own->optimistic[backend];
        if (score < best_score) {
            best_score = score;
            best_link = link;
            own->backend = backend;
            own->start = start;
            own->end = start + node->cost[backend];
        }
    }
    own->placed = true;
    own->next = *best_link;
    *best_link = own;
}

static int64_t list_schedule(const workload *load, void (*rank)(const workload *, job *))
{
    job *jobs = calloc(load->node_count, sizeof *jobs);
    if (!jobs)
        return -1;
    rank(load, jobs);
    job *queues[WORKLOAD_PLACES] = {0};
    int64_t makespan = 0;
    for (size_t number; (number = highest_ready(load, jobs)) != WORKLOAD_NONE;) {
        place(load, jobs, number, queues);
        makespan = jobs[number].end > makespan ? jobs[number].end : makespan;
    }
    free(jobs);
    return makespan;
}

int64_t textbook_makespan(const workload *load)
{
    int64_t heft = list_schedule(load, rank_for_heft);
    int64_t peft = list_schedule(load, rank_for_peft);
    return heft < peft ? heft : peft;
}

static double gain_per_byte(const workload *load, size_t node, size_t backend)
{
    const int64_t *costs = load->nodes[node].cost;
    return (double)(costs[backend] - costs[0]) / (double)load->weight_sizes[node];
}

int64_t textbook_filling(const workload *load)
{
    size_t *backends = calloc(load->node_count, sizeof *backends);
    if (!backends)
        return -1;
    for (size_t node = 0; node < load->node_count; node++)
        for (size_t backend = backends[node] = 1; backend < load->backend_count; backend++)
            if (load->nodes[node].cost[backend] < load->nodes[node].cost[backends[node]])
                backends[node] = backend;
    for (uint64_t room = load->capacities[0].bytes;;) {
        size_t best = WORKLOAD_NONE;
        double most = 0;
        for (size_t node = 0; node < load->node_count; node++)
            if (load->weight_sizes[node] <= room &&
                gain_per_byte(load, node, backends[node]) > most) {
                most = gain_per_byte(load, node, backends[node]);
                best = node;
            }
        if (best == WORKLOAD_NONE)
            break;
        backends[best] = 0;
        room -= load->weight_sizes[best];
    }
    int64_t total = 0;
    for (size_t number = 0; number < load->node_count; number++) {
        const workload_node *node = &load->nodes[number];
        total += node->cost[backends[number]];
        for (size_t i = 0; i < node->read_count; i++)
            total += workload_move(load, node->reads[i],
                                   backends[load->values[node->reads[i]].writer], backends[number]);
    }
    free(backends);
    return total;
}
