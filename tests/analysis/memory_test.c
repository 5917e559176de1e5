/* With each allocation failing in turn, a result is either whole or an error. */
#include "failing_malloc.h"
#include "libprofiler/base/array.h"
#include "store/store.h"
#include "tests/support/support.h"

#include <exectime/analysis.h>

static exectime_store *old_store, *new_store;

static exectime_store *make_store(int64_t ns, const char *last_op)
{
    exectime_store *store = test_memory_store();
    const xt_workload_key key = {"net", "cpu@", 0};
    const char *labels[] = {"", "/e/l.0/a", "/e/l.0/b", "/e/l.1/<a>", "/e/l.1/b"};
    for (int run = 0; run < 5; run++) {
        assert_ok(xt_workloads_add_run(&store->table.workloads, &key, 6 * ns, true));
        assert_ok(exectime_store_record_transfer(store, "cpu", "gpu", 64, false, ns));
        for (size_t i = 0; i < XT_LENGTH(labels); i++) {
            exectime_op op = test_op(i < 4 ? "Add" : last_op, 8 + i % 2);
            assert_ok(exectime_store_record(store, "cpu", &op, ns));
            assert_ok(xt_workloads_add_sample(&store->table.workloads, &key,
                                              &(xt_layer_key){labels[i], op.name, "cpu", ""},
                                              &(xt_sample){ns, ns, ns}, 100, op.size));
        }
    }
    return store;
}

typedef exectime_status *write_fn(const char *format, const char *by, const char *workload,
                                  FILE *stream);

static void on_note(void *user, const char *message)
{
    fputs(message, user);
}

static exectime_status *list(const char *format, const char *by, const char *workload, FILE *stream)
{
    const exectime_list_options options = {sizeof options, format,         by,
                                           workload,       .user = stream, .warn = on_note};
    return exectime_store_list(new_store, &options, stream, NULL);
}

static exectime_status *diff(const char *format, const char *by, const char *workload, FILE *stream)
{
    (void)by;
    const exectime_diff_options options = {sizeof options, format, workload, .user = stream,
                                           .warn = on_note};
    return exectime_store_diff(old_store, new_store, &options, stream, NULL);
}

static exectime_status *report(const char *format, const char *by, const char *workload,
                               FILE *stream)
{
    (void)format;
    const exectime_report_options options = {
        sizeof options, "new", workload, .baseline = by ? old_store : NULL, .baseline_name = by};
    return exectime_store_report(new_store, &options, stream);
}

static exectime_status *side_by_side(const char *format, const char *by, const char *workload,
                                     FILE *stream)
{
    (void)by;
    return exectime_store_side_by_side(
        old_store, new_store,
        &EXECTIME_STRUCT(exectime_side_by_side_options, .format = format, .old_workload = workload),
        stream);
}

static exectime_status *explain(const char *format, const char *by, const char *workload,
                                FILE *stream)
{
    (void)by;
    return exectime_store_explain(
        new_store,
        &EXECTIME_STRUCT(exectime_explain_options, .format = format, .workload = workload), stream,
        NULL);
}

static const struct {
    write_fn *write;
    const char *format;
    const char *by;
} cases[] = {
    {list, "table", "op"},
    {list, "table", "entry"},
    {list, "table", "block"},
    {list, "json", "op"},
    {list, "json", "entry"},
    {list, "json", "workload"},
    {list, "json", "block"},
    {list, "csv", "entry"},
    {list, "csv", "layer"},
    {list, "folded", NULL},
    {list, "prometheus", NULL},
    {diff, "table", NULL},
    {diff, "json", NULL},
    {report, NULL, NULL},
    {report, NULL, "old"},
    {list, "table", "layer"},
    {side_by_side, "markdown", NULL},
    {side_by_side, "json", NULL},
    {explain, "table", NULL},
    {explain, "json", NULL},
};

enum { ROOM = 1 << 17 };

/* Returns whether an allocation did fail. */
static bool attempt(int number, long failing, char text[ROOM], exectime_code *code)
{
    static char buffer[BUFSIZ];
    FILE *stream = fmemopen(text, ROOM, "w");
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    allocations_to_failure = failing;
    exectime_status *status = cases[number / 2].write(
        cases[number / 2].format, cases[number / 2].by, number % 2 ? "net" : NULL, stream);
    bool failed = !allocations_to_failure;
    allocations_to_failure = 0;
    fclose(stream);
    *code = exectime_status_code(status);
    exectime_status_free(status);
    return failed;
}

START_TEST(a_result_is_whole_or_an_error)
{
    static char right[ROOM], text[ROOM];
    old_store = make_store(1000, "Mul");
    new_store = make_store(3000, "ConvInteger");
    exectime_code code;
    attempt(_i, 0, right, &code);
    ck_assert_int_eq(code, EXECTIME_OK);
    long failing = 1;
    for (; attempt(_i, failing, text, &code); failing++)
        if (code != EXECTIME_ERROR_MEMORY && (code != EXECTIME_OK || strcmp(text, right) != 0))
            ck_abort_msg("allocation %ld gives code %d", failing, code);
    ck_assert_int_gt(failing, 10);
    exectime_store_free(old_store);
    exectime_store_free(new_store);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("analysis without memory", &tests);
    tcase_add_loop_test(tests, a_result_is_whole_or_an_error, 0, 2 * (int)XT_LENGTH(cases));
    return suite;
}
