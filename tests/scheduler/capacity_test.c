/* Plans of seeded random graphs under capacities, against exhaustive search and filling by hand. */
#include "tests/scheduler/oracle.h"
#include "tests/support/support.h"
#include "tools/bench/plan/textbook.h"

#include <stdlib.h>

#define MOST_NODES 300

static workload load;
static size_t backends[MOST_NODES];

static void make(size_t seed, size_t node_count, size_t backend_count, bool irregular)
{
    static const size_t dearest[] = {20, 100, 300};
    workload_recipe recipe = {seed,      node_count,       backend_count, dearest[seed / 3 % 3],
                              irregular, 10 + seed % 7 * 8};
    assert_ok(workload_make(&recipe, &load));
}

/* Of the first `count` nodes. */
static uint64_t bytes_on(size_t backend, size_t count)
{
    bool counted[MOST_NODES] = {0};
    uint64_t bytes = 0;
    for (size_t node = 0; node < count; node++)
        if (backends[node] == backend && !counted[load.nodes[node].weight]) {
            counted[load.nodes[node].weight] = true;
            bytes += load.weight_sizes[load.nodes[node].weight];
        }
    for (size_t i = 0; i < load.group_count; i++)
        if (load.members[i][0] < count && backends[load.members[i][0]] == backend)
            bytes += load.groups[i].state_bytes;
    return bytes;
}

static bool keeps_limits(size_t count)
{
    for (size_t backend = 0; backend < load.capacity_count; backend++)
        if (bytes_on(backend, count) > load.capacities[backend].bytes)
            return false;
    for (size_t i = 0; i < load.group_count; i++) {
        const size_t *pair = load.members[i];
        if (pair[0] < count && pair[1] < count && backends[pair[0]] != backends[pair[1]])
            return false;
    }
    return true;
}

static bool is_read_before(size_t value, size_t node, size_t position)
{
    for (size_t other = 0; other <= node; other++)
        for (size_t i = 0; i < (other < node ? load.nodes[other].read_count : position); i++)
            if (load.nodes[other].reads[i] == value && backends[other] == backends[node])
                return true;
    return false;
}

/* What a node adds to those before it. */
static int64_t added_ns(size_t node)
{
    size_t here = backends[node];
    int64_t ns = workload_cost(&load, node, here);
    for (size_t i = 0; i < load.nodes[node].read_count; i++) {
        size_t value = load.nodes[node].reads[i];
        size_t writer = load.values[value].writer;
        bool delivered = load.values[value].output && here == load.host;
        if (!delivered && !is_read_before(value, node, i))
            ns += workload_move(&load, value,
                                writer == WORKLOAD_NONE ? load.host : backends[writer], here);
    }
    for (size_t value = 0; value < load.value_count; value++)
        if (load.values[value].writer == node && load.values[value].output)
            ns += workload_move(&load, value, here, load.host);
    return ns;
}

/* INT64_MAX if nothing fits. NOLINTNEXTLINE(misc-no-recursion): no deeper than the nodes */
static int64_t optimum(size_t node, int64_t ns, int64_t best)
{
    if (ns >= best || !keeps_limits(node))
        return best;
    if (node == load.node_count)
        return ns;
    for (backends[node] = 0; backends[node] < load.backend_count; backends[node]++)
        if (workload_cost(&load, node, backends[node]) >= 0)
            best = optimum(node + 1, ns + added_ns(node), best);
    return best;
}

/* Where tied nodes have no backend in common, other rules apply. */
static bool groups_are_plain(void)
{
    for (size_t backend = 0; backend < load.backend_count; backend++) {
        bool all = true;
        for (size_t i = 0; i < 2 * load.group_count; i++)
            all &= workload_cost(&load, load.members[i / 2][i % 2], backend) >= 0;
        if (all)
            return true;
    }
    return false;
}

/* INT64_MAX if it is said not to fit. */
static int64_t checked_makespan(exectime_executor executor)
{
    exectime_plan_options options = workload_options(&load, executor);
    exectime_plan *plan;
    exectime_status *status = exectime_plan_new(load.store, load.graph, &options, &plan);
    if (status) {
        assert_fails(status, EXECTIME_ERROR_LIMIT, "does not fit");
        return INT64_MAX;
    }
    size_t count = exectime_plan_step_count(plan);
    exectime_step *steps = calloc(count, sizeof *steps);
    if (!steps)
        abort();
    for (size_t i = 0; i < count; i++)
        steps[i] = *exectime_plan_step(plan, i);
    int64_t makespan = exectime_plan_get_summary(plan)->makespan_ns;
    const char *fault = oracle_find_fault(&load, executor, steps, count, makespan);
    ck_assert_msg(!fault, "%s", fault);
    for (size_t node = 0; node < load.node_count; node++)
        backends[node] = exectime_plan_node_step(plan, node)->backend;
    ck_assert(keeps_limits(load.node_count));
    for (size_t backend = 0; backend < load.backend_count; backend++)
        ck_assert_uint_eq(exectime_plan_bytes_used(plan, backend),
                          bytes_on(backend, load.node_count));
    free(steps);
    exectime_plan_free(plan);
    return makespan;
}

START_TEST(small_sequential_plans_are_optimal)
{
    size_t refused = 0;
    size_t planned = 0;
    for (size_t seed = 0; seed < 160; seed++) {
        size_t node_count = 1 + seed % 16;
        make(seed, node_count, 2 + seed / 16 % (node_count > 12 ? 2 : 3), seed % 5 != 0);
        if (groups_are_plain()) {
            int64_t found = checked_makespan(EXECTIME_EXECUTOR_SEQUENTIAL);
            int64_t least = optimum(0, 0, found == INT64_MAX ? found : found + 1);
            ck_assert_msg(found == least, "seed %d: %lld, not %lld", (int)seed, (long long)found,
                          (long long)least);
            ++*(found == INT64_MAX ? &refused : &planned);
        }
        workload_release(&load);
    }
    ck_assert_uint_ge(refused, 20);
    ck_assert_uint_ge(planned, 80);
}
END_TEST

START_TEST(plans_are_no_worse_than_filling_by_gain_per_byte)
{
    make((size_t)_i * 4, 30 + 50 * (size_t)_i, 2 + (size_t)_i % 3, false);
    ck_assert_int_le(checked_makespan(EXECTIME_EXECUTOR_SEQUENTIAL), textbook_filling(&load));
    workload_release(&load);
}
END_TEST

START_TEST(parallel_plans_keep_the_limits)
{
    size_t planned = 0;
    for (size_t seed = 0; seed < 12; seed++) {
        make(seed * 7 + 4 + seed % 2, 25 + 3 * seed, 2 + seed % 3, true);
        int64_t sequential =
            groups_are_plain() ? checked_makespan(EXECTIME_EXECUTOR_SEQUENTIAL) : INT64_MAX;
        if (sequential != INT64_MAX) {
            ck_assert_int_le(checked_makespan(EXECTIME_EXECUTOR_PARALLEL), sequential);
            planned++;
        }
        workload_release(&load);
    }
    ck_assert_uint_ge(planned, 6);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("plan capacity", &tests);
    tcase_add_test(tests, small_sequential_plans_are_optimal);
    tcase_add_loop_test(tests, plans_are_no_worse_than_filling_by_gain_per_byte, 0, 4);
    tcase_add_test(tests, parallel_plans_keep_the_limits);
    return suite;
}
