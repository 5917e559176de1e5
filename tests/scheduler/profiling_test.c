/* Rounds of planning, running and recording, from an empty store. */
#include "tests/support/support.h"
#include "tools/bench/plan/workload.h"

typedef struct campaign {
    workload load; /* its own store holds the truth */
    exectime_store *store;
    exectime_plan_options options;
} campaign;

static bool supports(const workload *load, size_t node, size_t backend)
{
    return load->nodes[node].cost[backend] != WORKLOAD_UNSUPPORTED;
}

static void begin(campaign *self, const workload_recipe *recipe)
{
    self->store = test_memory_store();
    assert_ok(workload_make(recipe, &self->load));
    self->options = workload_options(&self->load, (exectime_executor)(recipe->seed % 2));
    self->options.profiling = true;
    for (size_t node = 0; node < self->load.node_count; node++)
        for (size_t backend = 0; backend < self->load.backend_count; backend++)
            if (!supports(&self->load, node, backend))
                assert_ok(exectime_store_mark_unsupported(
                    self->store, workload_places[backend],
                    exectime_graph_node(self->load.graph, node)->op));
}

static void run_step(const campaign *self, const exectime_step *step)
{
    const workload *load = &self->load;
    const char *backend = workload_places[step->backend];
    if (step->kind == EXECTIME_STEP_TRANSFER) {
        assert_ok(exectime_store_record_transfer(
            self->store, workload_places[step->from], backend, 2 * load->values[step->value].size,
            false, workload_move(load, step->value, step->from, step->backend)));
        return;
    }
    ck_assert(supports(load, step->node, step->backend));
    assert_ok(exectime_store_record(self->store, backend,
                                    exectime_graph_node(load->graph, step->node)->op, 1000));
}

/* Returns what was unmeasured before. */
static exectime_plan_summary run_round(const campaign *self)
{
    exectime_plan *plan;
    assert_ok(exectime_plan_new(self->store, self->load.graph, &self->options, &plan));
    exectime_plan_summary summary = *exectime_plan_get_summary(plan);
    if (summary.unmeasured_ops || summary.unmeasured_transfers)
        for (size_t i = 0; i < exectime_plan_step_count(plan); i++)
            run_step(self, exectime_plan_step(plan, i));
    exectime_plan_free(plan);
    return summary;
}

/* WORKLOAD_NONE stands for the host. */
static bool can_be_at(const workload *load, size_t node, size_t place)
{
    return node == WORKLOAD_NONE ? place == load->host
                                 : place < load->backend_count && supports(load, node, place);
}

static void assert_moves_measured(const campaign *self, size_t value, size_t reader)
{
    const workload *load = &self->load;
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    for (size_t from = 0; from < WORKLOAD_PLACES; from++)
        for (size_t to = 0; to < WORKLOAD_PLACES; to++) {
            if (from == to || !can_be_at(load, load->values[value].writer, from) ||
                !can_be_at(load, reader, to))
                continue;
            assert_ok(exectime_store_expect_transfer(
                self->store, workload_places[from], workload_places[to],
                2 * load->values[value].size, false, &estimate));
            ck_assert_int_eq(estimate.basis, EXECTIME_BASIS_MEASURED);
        }
}

static void assert_all_measured(const campaign *self)
{
    const workload *load = &self->load;
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    for (size_t node = 0; node < load->node_count; node++) {
        for (size_t backend = 0; backend < load->backend_count; backend++) {
            assert_ok(exectime_store_expect(self->store, workload_places[backend],
                                            exectime_graph_node(load->graph, node)->op, &estimate));
            ck_assert_int_eq(estimate.basis, supports(load, node, backend)
                                                 ? EXECTIME_BASIS_MEASURED
                                                 : EXECTIME_BASIS_UNSUPPORTED);
        }
        for (size_t i = 0; i < load->nodes[node].read_count; i++)
            assert_moves_measured(self, load->nodes[node].reads[i], node);
    }
    for (size_t value = 0; value < load->value_count; value++)
        if (load->values[value].output)
            assert_moves_measured(self, value, WORKLOAD_NONE);
}

START_TEST(rounds_end_with_everything_measured)
{
    size_t backends = 2 + (size_t)_i % 3;
    campaign self;
    begin(&self, &(workload_recipe){(uint64_t)_i, 40, backends, _i < 6 ? 5 : 300, true, 0});
    size_t rounds = 0;
    for (size_t left = SIZE_MAX; left; rounds++) {
        exectime_plan_summary summary = run_round(&self);
        ck_assert_uint_lt(summary.unmeasured_ops + summary.unmeasured_transfers, left);
        left = summary.unmeasured_ops + summary.unmeasured_transfers;
        if (rounds >= backends)
            ck_assert_uint_eq(summary.unmeasured_ops, 0);
    }
    /* A value can need each pair of backends, and may take only one in a round. */
    ck_assert_uint_le(rounds, 2 * backends * backends);
    assert_all_measured(&self);
    exectime_store_free(self.store);
    workload_release(&self.load);
}
END_TEST

/* With little room, and with tied nodes. */
START_TEST(rounds_end_under_limits_too)
{
    campaign self;
    begin(&self,
          &(workload_recipe){(uint64_t)_i, 12, 2 + (size_t)_i % 3, 20, true, 60 + 5 * (size_t)_i});
    size_t rounds = 0;
    for (size_t left = SIZE_MAX; left; rounds++) {
        exectime_plan_summary summary = run_round(&self);
        ck_assert_uint_lt(summary.unmeasured_ops + summary.unmeasured_transfers, left);
        left = summary.unmeasured_ops + summary.unmeasured_transfers;
    }
    ck_assert_uint_gt(rounds, 2);
    self.options.profiling = false;
    exectime_plan *plan;
    assert_ok(exectime_plan_new(self.store, self.load.graph, &self.options, &plan));
    ck_assert_uint_eq(exectime_plan_get_summary(plan)->unknown_ops, 0);
    exectime_plan_free(plan);
    exectime_store_free(self.store);
    workload_release(&self.load);
}
END_TEST

START_TEST(nodes_with_the_same_op_spread_out)
{
    exectime_store *store = test_memory_store();
    exectime_graph *graph;
    assert_ok(exectime_graph_new(&graph));
    exectime_op op = test_op("X", 8);
    for (size_t i = 0; i < 3; i++)
        assert_ok(exectime_graph_add_node(graph, &(exectime_node){sizeof(exectime_node), .op = &op},
                                          NULL));
    exectime_plan_options options = {sizeof options, workload_places, 3, .profiling = true};
    exectime_plan *plan;
    assert_ok(exectime_plan_new(store, graph, &options, &plan));
    unsigned used = 0;
    for (size_t node = 0; node < 3; node++)
        used |= 1U << exectime_plan_node_step(plan, node)->backend;
    ck_assert_uint_eq(used, 7);
    ck_assert_uint_eq(exectime_plan_get_summary(plan)->unmeasured_ops, 3);
    exectime_plan_free(plan);
    exectime_graph_free(graph);
    exectime_store_free(store);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("profiling mode", &tests);
    tcase_add_loop_test(tests, rounds_end_with_everything_measured, 0, 18);
    tcase_add_loop_test(tests, rounds_end_under_limits_too, 0, 8);
    tcase_add_test(tests, nodes_with_the_same_op_spread_out);
    return suite;
}
