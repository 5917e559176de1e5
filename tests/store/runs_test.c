/* Adding many runs at once: models, metrics and conditions, in memory and in files. */
#include "tests/store/file/fixture.h"

#include "libprofiler/base/clock.h"
#include "store/conditions.h"
#include "store/store.h"

static const char *const cpu[] = {"cpu@X"};

/* Runs of one op, `layer`, that take `ns` each. */
static void add_model(exectime_store *store, const char *model, int64_t ns, uint64_t runs)
{
    exectime_op op = test_op("Gemm", 100);
    op.label = "layer";
    exectime_sample sample = {.backend = cpu[0], .op = &op, .ns = ns, .count = runs};
    exectime_metric idle = {.name = "idle", .label = "layer", .value = 7, .count = runs};
    assert_ok(exectime_store_add_runs(
        store, &EXECTIME_STRUCT(exectime_runs, .workload = "net", .model = model, .backends = cpu,
                                .backend_count = 1, .timed_runs = runs, .samples = &sample,
                                .sample_count = 1, .metrics = &idle, .metric_count = 1)));
}

static const xt_workload *workload_of(exectime_store *store, const char *model)
{
    char name[EXECTIME_MAX_NAME_BYTES + 1];
    assert_ok(exectime_store_workload_name(store, "net", model, name));
    const xt_workload *found =
        xt_workloads_find(store->table.workloads, &(xt_workload_key){name, cpu[0], 0});
    ck_assert_ptr_nonnull(found);
    return found;
}

static void assert_runs(exectime_store *store, const char *model, int64_t ns, uint64_t runs)
{
    const xt_workload *workload = workload_of(store, model);
    ck_assert_uint_eq(xt_layer_timed_runs(workload, workload->layers), runs);
    ck_assert_int_eq(workload->layers->stats.times.total_ns, ns * (int64_t)runs);
}

START_TEST(two_models_of_one_name_stay_apart_whoever_saves_first)
{
    const char *path = store_path("store", _i);
    exectime_store *first = open_store(path);
    exectime_store *second = open_store(path);
    add_model(first, "a", 100, 2);
    add_model(second, "b", 900, 3);
    add_model(second, "a", 100, 4);
    ck_assert_str_eq(workload_of(second, "b")->key.name, "net");
    save_and_free(first);
    save_and_free(second);

    exectime_store *both = open_store(path);
    ck_assert_uint_eq(HASH_COUNT(both->table.workloads), 2);
    ck_assert_str_eq(workload_of(both, "a")->key.name, "net");
    ck_assert_str_eq(workload_of(both, "b")->key.name, "net #71beeff9");
    assert_runs(both, "a", 100, 6);
    assert_runs(both, "b", 900, 3);

    exectime_store *other = test_memory_store();
    add_model(other, "b", 900, 1);
    assert_ok(exectime_store_merge(other, both));
    assert_runs(other, "a", 100, 6);
    assert_runs(other, "b", 900, 4);
    exectime_store_free(other);
    exectime_store_free(both);
}

START_TEST(a_forgotten_op_is_not_spread_over_the_runs_that_lack_it)
{
    const char *path = store_path("store", _i);
    exectime_store *store = open_store(path);
    for (int round = 0; round < 2; round++) {
        add_model(store, "a", 500, 10);
        assert_ok(exectime_store_save(store));
        add_model(store, "a", 500, 1);
        assert_ok(exectime_store_forget(store, NULL, "Gemm", NULL));
    }
    add_model(store, "a", 100, 3);
    assert_runs(store, "a", 100, 3);
    assert_ok(exectime_store_save(store));
    assert_file_holds(path, store);
    exectime_store_free(store);
}

START_TEST(a_refused_batch_adds_nothing)
{
    exectime_store *store = test_memory_store();
    exectime_op op = test_op("Gemm", 100);
    exectime_sample samples[] = {{.backend = "cpu", .op = &op, .ns = 5},
                                 {.backend = "cpu", .op = &op, .ns = 5, .nested_ns = 6}};
    exectime_runs runs = EXECTIME_STRUCT(exectime_runs, .samples = samples, .sample_count = 2);
    assert_fails(exectime_store_add_runs(store, &runs), EXECTIME_ERROR_ARGUMENT, "sample 1");
    runs.timed_runs = runs.sample_count = 1;
    assert_fails(exectime_store_add_runs(store, &runs), EXECTIME_ERROR_ARGUMENT, "backends");
    ck_assert_ptr_null(store->table.series);
    runs.timed_runs = 0;
    assert_ok(exectime_store_add_runs(store, &runs));
    ck_assert(test_entry(store, "Gemm").count == 1 && !store->table.workloads);
    exectime_store_free(store);
}

START_TEST(bytes_are_the_size_unless_they_are_given)
{
    const uint64_t given[] = {0, 12, EXECTIME_UNKNOWN_BYTES}, shown[] = {100, 12, 0};
    exectime_store *store = test_memory_store();
    exectime_op op = test_op("Gather", 100);
    op.bytes = given[_i];
    assert_ok(exectime_store_record(store, "cpu", &op, 5));
    ck_assert_uint_eq(test_entry(store, "Gather").bytes, shown[_i]);
    exectime_store_free(store);
}

static xt_conditions add_time(exectime_store *store, exectime_run_time time, bool slowed)
{
    assert_ok(exectime_store_add_runs(store, &EXECTIME_STRUCT(exectime_runs, .backends = cpu,
                                                              .backend_count = 1, .times = &time,
                                                              .time_count = 1, .slowed = slowed)));
    return xt_workload_conditions(store->table.workloads);
}

START_TEST(latency_comes_from_runs_that_were_not_slowed)
{
    exectime_store *store = test_memory_store();
    ck_assert(add_time(store, (exectime_run_time){.ns = 900}, true).slowed);
    ck_assert_int_eq(xt_workload_latency(store->table.workloads)->max_ns, 900);
    ck_assert(!add_time(store, (exectime_run_time){.ns = 500}, false).slowed);
    ck_assert_int_eq(xt_workload_latency(store->table.workloads)->max_ns, 500);
    exectime_store_free(store);
}

START_TEST(a_wait_is_taken_off_only_a_run_on_one_thread)
{
    exectime_store *store = test_memory_store();
    xt_conditions found = add_time(store, (exectime_run_time){1000, 750, 40, true, _i}, false);
    ck_assert(found.busy && found.waited_share == 0.75 && found.reference_ns == 40);
    ck_assert_int_eq(found.unwaited_ns, _i ? -1 : 250);
    exectime_store_free(store);
}

START_TEST(a_sleep_is_no_wait_and_a_sparing_gauge_skips_runs)
{
    exectime_gauge *gauge;
    assert_ok(exectime_gauge_new(_i, &gauge));
    exectime_run_time time;
    exectime_gauge_begin(gauge);
    xt_sleep_ns(20 * XT_MILLISECOND);
    exectime_gauge_end(gauge, &time);
    ck_assert_int_ge(time.ns - time.waited_ns, 19 * XT_MILLISECOND);
    ck_assert_int_gt(time.reference_ns, 0);
    int referenced = 0;
    for (int run = 0; run < 20; run++) {
        exectime_gauge_begin(gauge);
        exectime_gauge_end(gauge, &time);
        referenced += time.reference_ns > 0;
    }
    ck_assert_int_eq(referenced == 20, !_i);
    exectime_gauge_free(gauge);
}

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("runs", &tests);
    tcase_add_loop_test(tests, two_models_of_one_name_stay_apart_whoever_saves_first, 0,
                        FORMAT_COUNT);
    tcase_add_loop_test(tests, a_forgotten_op_is_not_spread_over_the_runs_that_lack_it, 0,
                        FORMAT_COUNT);
    tcase_add_test(tests, a_refused_batch_adds_nothing);
    tcase_add_loop_test(tests, bytes_are_the_size_unless_they_are_given, 0, 3);
    tcase_add_test(tests, latency_comes_from_runs_that_were_not_slowed);
    tcase_add_loop_test(tests, a_wait_is_taken_off_only_a_run_on_one_thread, 0, 2);
    tcase_add_loop_test(tests, a_sleep_is_no_wait_and_a_sparing_gauge_skips_runs, 0, 2);
    return suite;
}
