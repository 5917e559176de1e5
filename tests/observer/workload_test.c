/* A profiler's runs and layers, and what cancelling leaves of them. */
#include "libprofiler/base/clock.h"
#include "store/conditions.h"
#include "tests/observer/fixture.h"

#include <exectime/estimate.h>

static fixture f;

static void run_unprepared(const char *label, uint64_t size, int64_t ns)
{
    exectime_op op = test_op("MatMul", size);
    op.label = label;
    op.work = 2 * size;
    exectime_run *run = fixture_run(&f);
    exectime_token *token;
    assert_ok(exectime_observer_op_begin_unprepared(run, f.backend, &op, &token));
    f.clock.now_ns += ns;
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
}

START_TEST(labelled_ops_become_layers_and_runs_have_a_latency)
{
    char name[] = "bert";
    fixture_open(&f, _i, (exectime_profiler_options){.workload = name});
    name[0] = '?';
    exectime_site *sites[] = {fixture_labelled_site(&f, "Conv", "/a"),
                              fixture_labelled_site(&f, "Conv", "/b"),
                              fixture_labelled_site(&f, "Conv", NULL)};
    int64_t began_ns = xt_now_ns();
    for (int i = 0; i < 3; i++) {
        exectime_run *run = fixture_run(&f);
        for (int64_t node = 0; node < 3; node++)
            fixture_op(&f, run, sites[node], 10 + node);
        xt_sleep_ns(XT_MILLISECOND);
        exectime_observer_run_end(run);
    }
    const xt_workload *workload = fixture_workload(&f);
    ck_assert_str_eq(workload->key.name, "bert");
    ck_assert_str_eq(workload->key.devices, "npu@fake");
    ck_assert_uint_eq(workload->timed_runs, 3);
    ck_assert_uint_eq(workload->latency.count, 3);
    ck_assert_int_ge(workload->latency.min_ns, XT_MILLISECOND);
    ck_assert_int_le(workload->latency.total_ns, xt_now_ns() - began_ns);
    ck_assert_int_eq(fixture_layer(&f, "/a").times.total_ns, 30);
    ck_assert_int_eq(fixture_layer(&f, "/b").times.total_ns, 33);
    ck_assert_int_eq(fixture_layer(&f, "").times.total_ns, 36);
    ck_assert_uint_eq(fixture_layer(&f, "/b").work, 21);
    ck_assert_uint_eq(fixture_layer(&f, "/b").bytes, 300);
    ck_assert_int_eq(test_entry(f.store, "Conv").total_ns, 99);
    fixture_close(&f);
}
END_TEST

START_TEST(a_layer_is_merged_over_its_shapes)
{
    fixture_open(&f, _i, NO_OPTIONS);
    for (uint64_t size = 1; size <= 10; size++)
        run_unprepared("attention", size, (int64_t)size);
    xt_layer_stats layer = fixture_layer(&f, "attention");
    ck_assert(layer.times.count == 10 && layer.bytes == 55 && layer.work == 110);
    ck_assert_uint_eq(f.store->table.entry_count, 10);
    fixture_close(&f);
}
END_TEST

START_TEST(a_transfer_is_an_unlabelled_layer_and_brings_both_devices)
{
    fixture_open(&f, false, NO_OPTIONS);
    fake_clock other_clock;
    exectime_backend *dsp = fake_backend("dsp", &other_clock, true);
    exectime_site *site;
    assert_ok(
        exectime_observer_prepare_transfer(f.observer, f.backend, dsp, f.backend, 8, false, &site));
    exectime_backend_free(dsp);
    fixture_run_op(&f, site, 5);
    ck_assert_str_eq(fixture_workload(&f)->key.devices, "dsp@fake + npu@fake");
    ck_assert_str_eq(fixture_workload(&f)->layers->key.op, XT_TRANSFER_OP);
    ck_assert_int_eq(fixture_layer(&f, "").times.total_ns, 5);
    fixture_close(&f);
}
END_TEST

static exectime_site *site_with_setting(const char *setting)
{
    exectime_backend *backend;
    exectime_op op = test_op("Conv", 100);
    exectime_site *site;
    assert_ok(exectime_backend_with_settings(f.backend, &setting, 1, &backend));
    assert_ok(exectime_observer_prepare(f.observer, backend, &op, &site));
    exectime_backend_free(backend);
    return site;
}

START_TEST(runs_with_different_settings_do_not_mix)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_site *one = site_with_setting("threads=1"), *two = site_with_setting("threads=2");
    f.clock.finished_until_ns = _i ? INT64_MAX : 0;
    for (int i = 0; i < 3; i++) {
        fixture_run_op(&f, one, 7);
        fixture_run_op(&f, two, 5);
    }
    f.clock.finished_until_ns = INT64_MAX;
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    xt_store_lock(f.store);
    const xt_workload *first = f.store->table.workloads, *second = first->hh.next;
    xt_store_unlock(f.store);
    ck_assert_str_eq(first->key.devices, "npu@fake [threads=1]");
    ck_assert_str_eq(second->key.devices, "npu@fake [threads=2]");
    ck_assert(first->latency.count == 3 && first->layers->stats.times.total_ns == 21);
    ck_assert(second->latency.count == 3 && second->layers->stats.times.total_ns == 15);
    fixture_close(&f);
}
END_TEST

START_TEST(a_run_in_which_any_op_warms_up_gives_only_entries)
{
    fixture_open(&f, _i, (exectime_profiler_options){.warmup_runs = 1});
    exectime_site *early = fixture_labelled_site(&f, "Conv", "early");
    exectime_site *late = fixture_labelled_site(&f, "Relu", "late");
    f.clock.finished_until_ns = _i ? INT64_MAX : 0;
    for (int64_t ns = 1; ns <= 100; ns *= 10) {
        exectime_run *run = fixture_run(&f);
        for (int i = 0; i < 300; i++)
            fixture_op(&f, run, early, ns);
        if (ns > 1)
            fixture_op(&f, run, late, ns);
        exectime_observer_run_end(run);
    }
    f.clock.finished_until_ns = INT64_MAX;
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    ck_assert_int_eq(test_entry(f.store, "Conv").total_ns, 33000);
    ck_assert_int_eq(fixture_layer(&f, "early").times.total_ns, 30000);
    ck_assert_int_eq(fixture_layer(&f, "late").times.total_ns, 100);
    ck_assert(fixture_workload(&f)->timed_runs == 1 && fixture_workload(&f)->latency.count == 1);
    fixture_close(&f);
}
END_TEST

START_TEST(a_latency_can_be_left_to_the_caller)
{
    fixture_open(&f, _i, (exectime_profiler_options){.without_latency = true});
    fixture_run_op(&f, fixture_site(&f, "Conv"), 5);
    assert_ok(exectime_store_record_run(f.store, NULL, (const char *[]){"npu"}, 1, 9));
    const xt_workload *workload = fixture_workload(&f);
    ck_assert(workload->timed_runs == 1 && workload->latency.count == 1);
    ck_assert_int_eq(workload->latency.total_ns, 9);
    ck_assert_int_eq(fixture_layer(&f, "").times.total_ns, 5);
    fixture_close(&f);
}
END_TEST

START_TEST(an_op_that_only_wraps_others_leaves_the_work_to_them)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_run *run = fixture_run(&f);
    exectime_token *outer = fixture_begin(run, fixture_labelled_site(&f, "conv2d", "outer"));
    exectime_token *inner = fixture_begin(run, fixture_labelled_site(&f, "conv", "inner"));
    fixture_op(&f, run, fixture_site(&f, "empty"), 1);
    f.clock.now_ns += 100;
    exectime_observer_op_end(run, inner);
    exectime_observer_op_end(run, outer);
    exectime_observer_run_end(run);
    xt_layer_stats wrapper = fixture_layer(&f, "outer"), worker = fixture_layer(&f, "inner");
    ck_assert(wrapper.times.total_ns == 101 && wrapper.work == 0 && wrapper.bytes == 0);
    ck_assert(worker.work == 7 && worker.bytes == 100);
    ck_assert_uint_eq(test_entry(f.store, "conv2d").work, 7);
    fixture_close(&f);
}
END_TEST

START_TEST(no_warmup_keeps_the_first_run)
{
    fixture_open(&f, _i, (exectime_profiler_options){.warmup_runs = EXECTIME_NO_WARMUP});
    fixture_run_op(&f, fixture_site(&f, "Conv"), 5);
    ck_assert_int_eq(test_entry(f.store, "Conv").total_ns, 5);
    ck_assert_uint_eq(fixture_workload(&f)->latency.count, 1);
    fixture_close(&f);
}
END_TEST

START_TEST(a_cancelled_op_leaves_no_sample_and_no_complaint)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_run *run = fixture_run(&f);
    exectime_token *outer = fixture_begin(run, fixture_site(&f, "If"));
    exectime_token *failed = fixture_begin(run, fixture_site(&f, "Conv"));
    f.clock.now_ns += 100;
    exectime_observer_op_cancel(run, failed);
    f.clock.now_ns += 7;
    exectime_observer_op_end(run, outer);
    exectime_observer_run_end(run);
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    ck_assert_uint_eq(test_entry(f.store, "Conv").count, 0);
    ck_assert_int_eq(test_entry(f.store, "If").self_ns, 7);
    fixture_close(&f);
}
END_TEST

START_TEST(a_cancelled_or_lost_op_does_not_lower_the_time_per_run)
{
    bool on_host = _i % 2, is_lost = _i / 2;
    fixture_open(&f, on_host, NO_OPTIONS);
    exectime_site *flaky = fixture_labelled_site(&f, "Conv", "flaky");
    exectime_site *steady = fixture_labelled_site(&f, "Conv", "steady");
    /* A device's failures then show only after their runs have ended. */
    f.clock.finished_until_ns = on_host ? INT64_MAX : 0;
    for (int i = 0; i < 20; i++) {
        exectime_run *run = fixture_run(&f);
        fixture_op(&f, run, steady, 5);
        f.clock.fail_readings = is_lost && i % 2 == 0;
        exectime_token *token = fixture_begin(run, flaky);
        f.clock.now_ns += 100;
        (is_lost || i % 2 ? exectime_observer_op_end : exectime_observer_op_cancel)(run, token);
        f.clock.fail_readings = false;
        exectime_observer_run_end(run);
    }
    f.clock.finished_until_ns = INT64_MAX;
    exectime_status_free(exectime_profiler_flush(f.profiler, 0));
    const xt_workload *workload = fixture_workload(&f);
    ck_assert(workload->latency.count == 20 && HASH_COUNT(workload->layers) == 2);
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next)
        ck_assert_int_eq(layer->stats.times.total_ns /
                             (int64_t)xt_layer_timed_runs(workload, layer),
                         strcmp(layer->key.label, "flaky") == 0 ? 100 : 5);
    fixture_close(&f);
}
END_TEST

START_TEST(runs_that_are_not_sampled_are_counted)
{
    fixture_open(&f, _i, (exectime_profiler_options){.sample_every = 100});
    exectime_site *site = fixture_site(&f, "Conv");
    for (int i = 0; i < 1000; i++)
        fixture_run_op(&f, site, 5);
    ck_assert_uint_eq(xt_workload_conditions(fixture_workload(&f)).skipped_runs, 891);
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    ck_assert_uint_eq(xt_workload_conditions(fixture_workload(&f)).skipped_runs, 990);
    ck_assert_uint_eq(fixture_workload(&f)->timed_runs, 10);
    fixture_close(&f);
}
END_TEST

START_TEST(another_model_of_the_same_name_stays_apart_and_has_its_own_bytes)
{
    fixture_open(&f, true, (exectime_profiler_options){.workload = "net", .model = "first"});
    fixture_run_op(&f, fixture_site(&f, "Gather"), 5);
    exectime_profiler_free(f.profiler);
    assert_ok(exectime_profiler_new(
        f.store, &EXECTIME_STRUCT(exectime_profiler_options, .workload = "net", .model = "second"),
        &f.profiler));
    f.observer = exectime_profiler_observer(f.profiler);
    exectime_op op = EXECTIME_STRUCT(exectime_op, .name = "Gather", .size = 9000, .bytes = 64);
    exectime_site *site;
    assert_ok(exectime_observer_prepare(f.observer, f.backend, &op, &site));
    fixture_run_op(&f, site, 7);
    xt_store_lock(f.store);
    const xt_workload *first = f.store->table.workloads, *second = first->hh.next;
    xt_store_unlock(f.store);
    ck_assert(first->timed_runs == 1 && first->layers->stats.bytes == 100);
    ck_assert(strncmp(second->key.name, "net #", 5) == 0 && second->layers->stats.bytes == 64);
    fixture_close(&f);
}
END_TEST

START_TEST(a_cancelled_run_leaves_nothing)
{
    fixture_open(&f, _i % 2, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    exectime_run *run = fixture_run(&f);
    /* A device finishes the first half before the run is cancelled. */
    f.clock.finished_until_ns = _i % 2 ? INT64_MAX : 2500;
    for (int i = 0; i < 5000; i++)
        fixture_op(&f, run, site, 1);
    fixture_begin(run, site);
    f.clock.fail_readings = _i > 1;
    exectime_observer_run_cancel(run);
    f.clock.fail_readings = false;
    f.clock.finished_until_ns = INT64_MAX;
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    ck_assert(!fixture_workload(&f) && !f.store->table.entry_count && !f.clock.running_count);
    fixture_run_op(&f, site, 3);
    ck_assert_int_eq(test_entry(f.store, "Conv").total_ns, 3);
    ck_assert_uint_eq(fixture_workload(&f)->timed_runs, 1);
    fixture_close(&f);
}
END_TEST

START_TEST(any_label_is_taken_and_a_bad_workload_name_is_not)
{
    fixture_open(&f, true, NO_OPTIONS);
    char label[3000] = "bad \xff";
    run_unprepared(label, 1, 1);
    memset(label, 'x', sizeof label - 1);
    run_unprepared(label, 1, 2);
    ck_assert_int_eq(fixture_layer(&f, "bad ?").times.total_ns, 1);
    ck_assert_int_eq(fixture_layer(&f, strchr(label, '\0') - XT_MAX_NAME_BYTES).times.total_ns, 2);
    exectime_profiler *other;
    exectime_profiler_options options = {.struct_size = sizeof options, .workload = label};
    assert_fails(exectime_profiler_new(f.store, &options, &other), EXECTIME_ERROR_LIMIT,
                 "workload");
    fixture_close(&f);
}
END_TEST

START_TEST(a_slowdown_shows_as_drift_even_within_one_run)
{
    fixture_open(&f, true, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    exectime_run *run = fixture_run(&f);
    for (int i = 0; i < 10200; i++)
        fixture_op(&f, run, site, (i < 10000 ? 1 : 2) * XT_MILLISECOND);
    exectime_observer_run_end(run);
    exectime_op op = test_op("Conv", 100);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(f.store, "npu", &op, &estimate));
    ck_assert(estimate.drifted);
    ck_assert_double_eq_tol((double)estimate.cost_ns, 2e6, 2e4);
    ck_assert_double_eq_tol((double)test_entry(f.store, "Conv").last_run_us,
                            (double)xt_wall_clock_us(), 60e6);
    fixture_close(&f);
}
END_TEST

START_TEST(one_stall_of_the_host_does_not_move_a_device_ops_cost)
{
    fixture_open(&f, false, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    for (int i = 0; i < 20; i++) {
        exectime_run *run = fixture_run(&f);
        exectime_token *token = fixture_begin(run, site);
        f.clock.now_ns += XT_MILLISECOND;
        if (i == 5)
            xt_sleep_ns(100 * XT_MILLISECOND);
        exectime_observer_op_end(run, token);
        exectime_observer_run_end(run);
    }
    exectime_op op = test_op("Conv", 100);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(f.store, "npu", &op, &estimate));
    ck_assert_int_ge(estimate.mean_host_ns, 5 * XT_MILLISECOND);
    ck_assert_int_eq(estimate.cost_ns, XT_MILLISECOND);
    fixture_close(&f);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("profiler-workload", &tests);
    tcase_add_loop_test(tests, labelled_ops_become_layers_and_runs_have_a_latency, 0, 2);
    tcase_add_loop_test(tests, a_layer_is_merged_over_its_shapes, 0, 2);
    tcase_add_test(tests, a_transfer_is_an_unlabelled_layer_and_brings_both_devices);
    tcase_add_loop_test(tests, runs_with_different_settings_do_not_mix, 0, 2);
    tcase_add_loop_test(tests, a_run_in_which_any_op_warms_up_gives_only_entries, 0, 2);
    tcase_add_loop_test(tests, a_latency_can_be_left_to_the_caller, 0, 2);
    tcase_add_loop_test(tests, an_op_that_only_wraps_others_leaves_the_work_to_them, 0, 2);
    tcase_add_loop_test(tests, no_warmup_keeps_the_first_run, 0, 2);
    tcase_add_loop_test(tests, a_cancelled_op_leaves_no_sample_and_no_complaint, 0, 2);
    tcase_add_loop_test(tests, a_cancelled_or_lost_op_does_not_lower_the_time_per_run, 0, 4);
    tcase_add_loop_test(tests, runs_that_are_not_sampled_are_counted, 0, 2);
    tcase_add_test(tests, another_model_of_the_same_name_stays_apart_and_has_its_own_bytes);
    tcase_add_loop_test(tests, a_cancelled_run_leaves_nothing, 0, 4);
    tcase_add_test(tests, any_label_is_taken_and_a_bad_workload_name_is_not);
    tcase_add_test(tests, a_slowdown_shows_as_drift_even_within_one_run);
    tcase_add_test(tests, one_stall_of_the_host_does_not_move_a_device_ops_cost);
    return suite;
}
