/* The size rule and drift on the development data. */
#include "tests/support/support.h"

#include <exectime/estimate.h>
#include <exectime/graph.h>
#include <exectime/import.h>

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static glob_t profiles;

static void import(exectime_store *store, size_t model, char process)
{
    char *path = profiles.gl_pathv[model];
    path[strlen(path) - strlen("a.json.gz")] = process;
    assert_ok(exectime_store_import(store, (const char *[]){path}, 1, NULL));
}

static exectime_estimate expect(exectime_store *store, const exectime_entry *entry, uint64_t size)
{
    exectime_op op = test_op(entry->op, size);
    op.quantized = entry->quantized;
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(store, entry->backend, &op, &estimate));
    return estimate;
}

static exectime_status *check_steps(void *store, const exectime_entry *entry)
{
    exectime_estimate own = expect(store, entry, entry->size);
    for (int upward = 0; upward < 2; upward++) {
        exectime_estimate far = expect(store, entry, upward ? entry->size * 2 : entry->size / 2);
        exectime_estimate next = expect(store, entry, upward ? entry->size + 1 : entry->size - 1);
        if (next.basis != EXECTIME_BASIS_EXTRAPOLATED && next.basis != EXECTIME_BASIS_SINGLE)
            continue;
        ck_assert_msg(far.ns <= 8 * own.ns && own.ns <= 8 * far.ns, "%s", entry->op);
        ck_assert(far.high_ns * own.low_ns > own.high_ns * far.low_ns);
    }
    return NULL;
}

START_TEST(no_step_outside_a_curve_is_over_eightfold)
{
    for (size_t i = 0; i < profiles.gl_pathc; i++) {
        exectime_store *store = test_memory_store();
        import(store, i, 'a');
        assert_ok(exectime_store_visit(store, check_steps, store));
        exectime_store_free(store);
    }
}
END_TEST

static exectime_status *check_steady(void *store, const exectime_entry *entry)
{
    exectime_op *op;
    assert_ok(exectime_op_parse(entry->op, entry->shape, &op));
    op->size = entry->size;
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(store, entry->backend, op, &estimate));
    exectime_op_free(op);
    ck_assert_msg(!estimate.drifted && !expect(store, entry, entry->size).drifted, "%s %s",
                  entry->op, entry->shape);
    return NULL;
}

START_TEST(the_unchanged_pairs_have_not_drifted)
{
    for (size_t i = 0; i < profiles.gl_pathc; i++) {
        exectime_store *store = test_memory_store();
        import(store, i, _i ? 'b' : 'a');
        import(store, i, _i ? 'a' : 'b');
        assert_ok(exectime_store_visit(store, check_steady, store));
        exectime_store_free(store);
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("estimates on real data", &tests);
    char pattern[4096];
    const char *folder = getenv("EXECTIME_DATA");
    snprintf(pattern, sizeof pattern, "%s/onnxruntime/*.a.json.gz", folder ? folder : "");
    if (!folder || glob(pattern, 0, NULL, &profiles) != 0) {
        puts("skipped: set EXECTIME_DATA to the folder of the development data");
        exit(77);
    }
    tcase_add_test(tests, no_step_outside_a_curve_is_over_eightfold);
    tcase_add_loop_test(tests, the_unchanged_pairs_have_not_drifted, 0, 2);
    return suite;
}
