/* What only a caller of exectime/analysis.h meets. The commands' tests cover the formats. */
#include "tests/support/support.h"

#include <exectime/analysis.h>

#include <stdlib.h>

static exectime_store *store_of_runs(int64_t ns)
{
    exectime_store *store = test_memory_store();
    for (int run = 0; run < 5; run++)
        assert_ok(exectime_store_record_run(store, "net", (const char *[]){"cpu"}, 1, ns));
    return store;
}

START_TEST(a_verdict_needs_no_stream_and_no_entries)
{
    exectime_store *before = store_of_runs(1000), *after = store_of_runs(1100);
    exectime_verdict verdict;
    assert_ok(exectime_store_diff(before, after, NULL, NULL, &verdict));
    ck_assert_int_eq(verdict, EXECTIME_VERDICT_PASS);
    exectime_diff_options options = {.struct_size = sizeof options,
                                     .threshold_percent = &(double){0}};
    assert_ok(exectime_store_diff(before, after, &options, NULL, &verdict));
    ck_assert_int_eq(verdict, EXECTIME_VERDICT_REGRESSION);
    options.threshold_percent = &(double){-1};
    assert_fails(exectime_store_diff(before, after, &options, NULL, &verdict),
                 EXECTIME_ERROR_ARGUMENT, "threshold");
    ck_assert_int_eq(verdict, EXECTIME_VERDICT_ERROR);
    exectime_store_free(before);
    exectime_store_free(after);
}
END_TEST

START_TEST(a_failed_write_is_an_error)
{
    exectime_store *store = store_of_runs(1000);
    FILE *full = fopen("/dev/full", "we");
    ck_assert_ptr_nonnull(full);
    assert_fails(exectime_store_list(store, NULL, full, NULL), EXECTIME_ERROR_IO, "space");
    fclose(full);
    assert_fails(exectime_store_list(store, NULL, NULL, NULL), EXECTIME_ERROR_ARGUMENT, "NULL");
    exectime_store_free(store);
}
END_TEST

static exectime_status *describe(void *user, const exectime_workload *workload,
                                 const exectime_layer *layer)
{
    if (layer)
        fprintf(user, "%s %d;", layer->label, (int)layer->per_run_ns);
    else
        fprintf(user, "[%s] %d %d;", workload->name, (int)workload->runs, (int)workload->ops_ns);
    return NULL;
}

START_TEST(workloads_are_visited_with_their_layers)
{
    const exectime_store_options options = {.struct_size = sizeof options, .read_only = true};
    exectime_store *store;
    assert_ok(exectime_store_open(test_source_path("tests/store/file/json/version-2.json"),
                                  &options, &store));
    char text[256];
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_ok(exectime_store_visit_workloads(store, describe, stream));
    fclose(stream);
    ck_assert_str_eq(text, "[] 1 -1;[net \"2\"] 3 752;/encoder/layer.3/é 750;");
    exectime_store_free(store);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("analysis", &tests);
    tcase_add_test(tests, a_verdict_needs_no_stream_and_no_entries);
    tcase_add_test(tests, a_failed_write_is_an_error);
    tcase_add_test(tests, workloads_are_visited_with_their_layers);
    return suite;
}
