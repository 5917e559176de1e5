/* Workloads in files of every format. */
#include "tests/store/file/fixture.h"

#include "store/store.h"

#include <stdio.h>

static const xt_workload_key net = {"net", "cpu@ + gpu@Mali", 0};

static void add_layers(exectime_store *store, const char *op, int first, int count)
{
    xt_sample_room room;
    xt_layer_stats stats = {xt_stats_of_sample(&(xt_sample){10, 10, 10}, 0, &room), 3, 4};
    exectime_status *status = NULL;
    xt_store_lock(store);
    for (int i = first; !status && i < first + count; i++) {
        char label[32];
        snprintf(label, sizeof label, "request-%d", i);
        status = xt_store_add_layer(store, &net, &(xt_layer_key){label, op, "cpu", ""}, &stats);
    }
    xt_store_unlock(store);
    assert_ok(status);
}

START_TEST(labels_past_the_cap_are_folded_whichever_writer_brings_them)
{
    const char *path = store_path("store", _i);
    exectime_store *first = open_store(path);
    exectime_store *second = open_store(path);
    add_layers(first, "Add", 0, XT_MAX_LAYERS + 5);
    add_layers(second, "Add", XT_MAX_LAYERS - 1, 8);
    save_and_free(first);
    save_and_free(second);
    exectime_store *both = open_read_only(path);
    const xt_workload *workload = xt_workloads_find(both->table.workloads, &net);
    ck_assert_uint_eq(HASH_COUNT(workload->layers), XT_MAX_LAYERS + 1);
    const xt_layer *rest =
        xt_workload_find_layer(workload, &(xt_layer_key){XT_FOLDED_LABEL, "Add", "cpu", ""});
    ck_assert_uint_eq(rest->stats.times.count, 5 + 7);
    ck_assert_uint_eq(rest->stats.work, 3 * rest->stats.times.count);
    exectime_store_free(both);
}

START_TEST(forgetting_reaches_layers_and_workloads)
{
    const char *path = store_path("store", _i);
    exectime_store *store = open_store(path);
    add_layers(store, "Add", 0, 3);
    add_layers(store, "Mul", 0, 2);
    const char *backends[] = {"cpu", "gpu@Adreno"};
    assert_ok(exectime_store_record_run(store, "other", backends, 2, 5));
    assert_ok(exectime_store_record_run(store, "other", backends, 1, 5));
    assert_ok(exectime_store_record_run(store, NULL, backends, 1, 5));
    record(store, "Relu", 1);
    assert_ok(exectime_store_save(store));

    assert_ok(exectime_store_forget(store, "cpu", "Add", NULL));
    ck_assert_uint_eq(HASH_COUNT(xt_workloads_find(store->table.workloads, &net)->layers), 2);
    assert_ok(exectime_store_save(store));
    assert_file_holds(path, store);

    assert_ok(exectime_store_forget(store, "gp", NULL, NULL));
    assert_ok(exectime_store_forget(store, "gpu@Mali", NULL, NULL));
    ck_assert_uint_eq(HASH_COUNT(store->table.workloads), 3);
    size_t count;
    assert_ok(exectime_store_forget_workload(store, "other", &count));
    ck_assert_uint_eq(count, 2);
    assert_ok(exectime_store_save(store));
    assert_file_holds(path, store);
    ck_assert_uint_eq(count_in_file(path, "Relu"), 1);
    exectime_store_free(store);
}

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("store-workloads", &tests);
    tcase_add_loop_test(tests, labels_past_the_cap_are_folded_whichever_writer_brings_them, 0,
                        FORMAT_COUNT);
    tcase_add_loop_test(tests, forgetting_reaches_layers_and_workloads, 0, FORMAT_COUNT);
    return suite;
}
