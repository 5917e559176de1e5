/* Plans of seeded random graphs, against the checker, exhaustive search, HEFT and PEFT. */
#include "tests/scheduler/oracle.h"
#include "tests/support/support.h"
#include "tools/bench/plan/textbook.h"

#include <stdlib.h>

static const exectime_executor sequential = EXECTIME_EXECUTOR_SEQUENTIAL;
static const exectime_executor parallel = EXECTIME_EXECUTOR_PARALLEL;

typedef struct copied_plan {
    exectime_step *steps; /* their estimates are gone */
    size_t count;
    int64_t makespan;
} copied_plan;

static workload make(size_t seed, size_t node_count, bool irregular)
{
    static const size_t dearest[] = {20, 100, 300};
    workload_recipe recipe = {seed, node_count, 2 + seed % 3, dearest[seed / 3 % 3], irregular, 0};
    workload load;
    assert_ok(workload_make(&recipe, &load));
    return load;
}

static copied_plan copy_plan(const workload *load, const exectime_plan_options *options)
{
    exectime_plan *plan;
    assert_ok(exectime_plan_new(load->store, load->graph, options, &plan));
    copied_plan copy = {.count = exectime_plan_step_count(plan),
                        .makespan = exectime_plan_get_summary(plan)->makespan_ns};
    copy.steps = calloc(copy.count, sizeof *copy.steps);
    if (!copy.steps)
        abort();
    for (size_t i = 0; i < copy.count; i++)
        copy.steps[i] = *exectime_plan_step(plan, i);
    exectime_plan_free(plan);
    return copy;
}

static int64_t checked_makespan(const workload *load, exectime_executor executor)
{
    exectime_plan_options options = workload_options(load, executor);
    copied_plan plan = copy_plan(load, &options);
    const char *fault = oracle_find_fault(load, executor, plan.steps, plan.count, plan.makespan);
    free(plan.steps);
    ck_assert_msg(!fault, "%s", fault);
    return plan.makespan;
}

static void assert_optimal(size_t seed, size_t node_count, exectime_executor executor)
{
    workload load = make(seed, node_count, seed % 4 != 0);
    int64_t found = checked_makespan(&load, executor);
    int64_t optimum = oracle_optimum(&load, executor);
    ck_assert_msg(found == optimum, "seed %d: %lld, not %lld", (int)seed, (long long)found,
                  (long long)optimum);
    workload_release(&load);
}

START_TEST(small_sequential_plans_are_optimal)
{
    for (size_t seed = 0; seed < 260; seed++)
        assert_optimal(seed, 1 + seed % 13, sequential);
}
END_TEST

START_TEST(small_parallel_plans_are_optimal)
{
    for (size_t seed = 0; seed < 210; seed++)
        assert_optimal(seed, 1 + seed % 7, parallel);
    for (size_t seed = 0; seed < 30; seed += 3)
        assert_optimal(seed, 9, parallel);
}
END_TEST

START_TEST(plans_beat_heft_and_peft)
{
    double gain = 0;
    for (size_t seed = 0; seed < 9; seed++) {
        workload load = make(seed, 30 + seed * 15, false);
        int64_t ours = checked_makespan(&load, parallel);
        int64_t theirs = textbook_makespan(&load);
        ck_assert_int_le(ours, theirs);
        gain += (double)(theirs - ours) / (double)theirs / 9;
        workload_release(&load);
    }
    ck_assert_double_ge(gain, 0.04);
}
END_TEST

START_TEST(plans_beat_each_backend_alone)
{
    workload load = make(6 + (size_t)_i, 60, false);
    int64_t mixed = checked_makespan(&load, sequential);
    ck_assert_int_le(checked_makespan(&load, parallel), mixed);
    for (size_t backend = 0; backend < load.backend_count; backend++) {
        int64_t alone = 0;
        for (size_t node = 0; node < load.node_count; node++)
            alone += load.nodes[node].cost[backend];
        ck_assert_int_le(mixed, alone);
    }
    workload_release(&load);
}
END_TEST

START_TEST(irregular_plans_are_valid)
{
    workload load = make((size_t)_i, 20 + 25 * (size_t)_i, true);
    ck_assert_int_le(checked_makespan(&load, parallel), checked_makespan(&load, sequential));
    workload_release(&load);
}
END_TEST

START_TEST(the_same_input_gives_the_same_plan)
{
    workload loads[] = {make(5, 50, true), make(5, 50, true)};
    exectime_plan_options options = workload_options(&loads[0], _i ? parallel : sequential);
    copied_plan first = copy_plan(&loads[0], &options);
    copied_plan second = copy_plan(&loads[1], &options);
    ck_assert_uint_eq(first.count, second.count);
    for (size_t i = 0; i < first.count; i++) {
        const exectime_step *a = &first.steps[i];
        const exectime_step *b = &second.steps[i];
        ck_assert(a->node == b->node && a->value == b->value && a->backend == b->backend &&
                  a->start_ns == b->start_ns);
    }
    free(first.steps);
    free(second.steps);
    workload_release(&loads[0]);
    workload_release(&loads[1]);
}
END_TEST

START_TEST(the_checker_notices_any_spoiled_step)
{
    workload load = make(1, 12, false);
    exectime_plan_options options = workload_options(&load, parallel);
    copied_plan plan = copy_plan(&load, &options);
    for (size_t i = 0; i < plan.count * 2; i++) {
        exectime_step *step = &plan.steps[i / 2];
        exectime_step kept = *step;
        if (i % 2)
            step->backend = (step->backend + 1) % load.backend_count;
        else {
            step->start_ns--;
            step->end_ns--;
        }
        ck_assert(oracle_find_fault(&load, parallel, plan.steps, plan.count, plan.makespan));
        *step = kept;
    }
    ck_assert(oracle_find_fault(&load, sequential, plan.steps, plan.count, plan.makespan));
    free(plan.steps);
    workload_release(&load);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("plan quality", &tests);
    tcase_add_test(tests, small_sequential_plans_are_optimal);
    tcase_add_test(tests, small_parallel_plans_are_optimal);
    tcase_add_test(tests, plans_beat_heft_and_peft);
    tcase_add_loop_test(tests, plans_beat_each_backend_alone, 0, 3);
    tcase_add_loop_test(tests, irregular_plans_are_valid, 0, 6);
    tcase_add_loop_test(tests, the_same_input_gives_the_same_plan, 0, 2);
    tcase_add_test(tests, the_checker_notices_any_spoiled_step);
    return suite;
}
