/* The backend on a fake driver and CUPTI, which also misbehave. */
#include "libprofiler/base/array.h"
#include "tests/backends/cuda/rig.h"

#include <dlfcn.h>
#include <stdlib.h>

static int counter(const char *name)
{
    return *(int *)dlsym(dlopen(FAKE_CUDA_PATH, RTLD_NOW), name);
}

static void misbehave(const char *how)
{
    setenv("FAKE_CUDA", how, 1);
}

static void load_fake(void)
{
    ck_assert_ptr_nonnull(dlopen(FAKE_CUDA_PATH, RTLD_NOW));
    setenv("EXECTIME_CUPTI", FAKE_CUDA_PATH, 1);
}

static const char *const refusals[][2] = {
    {"old-driver", "install a newer one"},
    {"no-gpu", "CUDA_VISIBLE_DEVICES"},
    {"cupti-14", "not that of CUDA 12 or 13"},
    {"other-profiler", "another profiler is attached"},
    {"unprivileged", "NVreg_RestrictProfilingToAdminUsers"},
};

START_TEST(a_refusal_names_the_fix_and_leaves_nothing_behind)
{
    exectime_backend *backend;
    misbehave(refusals[_i][0]);
    assert_fails(exectime_cuda_backend_new(NULL, 0, &backend), EXECTIME_ERROR_TIMER,
                 refusals[_i][1]);
    ck_assert_ptr_null(backend);
    misbehave("");
    assert_ok(exectime_cuda_backend_new(NULL, 0, &backend));
    ck_assert_str_eq(exectime_backend_id(backend), "cuda");
    ck_assert_str_eq(exectime_backend_device(backend), "Fake GPU");
    exectime_backend_free(backend);
}
END_TEST

START_TEST(a_missing_cupti_or_device_is_named)
{
    exectime_backend *backend;
    setenv("EXECTIME_CUPTI", test_path("absent.so"), 1);
    assert_fails(exectime_cuda_backend_new(NULL, 0, &backend), EXECTIME_ERROR_TIMER,
                 "the wheel nvidia-cuda-cupti");
    load_fake();
    assert_fails(exectime_cuda_backend_new(NULL, 1, &backend), EXECTIME_ERROR_ARGUMENT,
                 "this process sees 1");
    assert_fails(exectime_cuda_attach(), EXECTIME_ERROR_ARGUMENT, "no CUDA backend");
}
END_TEST

static const char *const losses[][2] = {
    {"drop", "dropped"},
    {"vanish", "no record"},
    {"no-times", "no valid times"},
    {"backwards", "no valid times"},
};

START_TEST(a_lost_record_is_counted_and_is_no_zero)
{
    rig_open();
    exectime_token *outer = rig_begin("outer");
    TIME_OP("good", gpu_spin(0, MS));
    misbehave(losses[_i][0]);
    TIME_OP("lost", gpu_spin(0, MS));
    TIME_OP("copy", gpu_upload(64));
    TIME_OP("fill", gpu_fill(64));
    misbehave("");
    rig_end(outer);
    assert_fails(rig_flush(PATIENCE_NS), EXECTIME_ERROR_TIMER, losses[_i][1]);
    exectime_profiler_counts counts = {.struct_size = sizeof counts};
    assert_ok(exectime_profiler_get_counts(rig.profiler, &counts));
    ck_assert_uint_eq(counts.untrusted, 4);
    ck_assert_uint_eq(counts.recorded, 1);
    rig_assert_total("good", MS);
    rig_close();
}
END_TEST

START_TEST(every_kernel_of_a_long_row_counts)
{
    rig_open();
    for (int lost = -1; lost < 40; lost++) {
        exectime_token *token = rig_begin(lost < 0 ? "whole" : "broken");
        for (int i = 0; i < 40; i++) {
            misbehave(i == lost ? "no-times" : "");
            gpu_spin(0, 1000);
        }
        rig_end(token);
    }
    assert_fails(rig_flush(PATIENCE_NS), EXECTIME_ERROR_TIMER, "40 untrusted");
    rig_assert_total("whole", 40000);
    rig_close();
}
END_TEST

static const char *const graph_losses[][2] = {
    {"drop", "dropped"}, {"damaged", "dropped"}, {"vanish", "no record"}};

START_TEST(a_graph_that_lost_some_records_is_no_smaller_sum)
{
    rig_open();
    gpu_begin_capture(0);
    gpu_spin(0, MS);
    gpu_spin(0, MS);
    CUgraphExec graph = gpu_end_capture(0);
    misbehave(graph_losses[_i][0]);
    TIME_OP("graph", gpu_launch_graph(graph, 0));
    assert_fails(rig_flush(PATIENCE_NS), EXECTIME_ERROR_TIMER, graph_losses[_i][1]);
    ck_assert_uint_eq(test_entry(rig.store, "graph").count, 0);
    rig_close();
}
END_TEST

START_TEST(a_record_may_come_before_its_call_returns)
{
    rig_open();
    misbehave("eager");
    TIME_OP("early", gpu_spin(0, 1), gpu_upload(64));
    assert_ok(rig_flush(PATIENCE_NS));
    ck_assert_int_eq(test_entry(rig.store, "early").total_ns, 5001);
    rig_close();
}
END_TEST

START_TEST(a_launch_that_fails_is_not_waited_for)
{
    rig_open();
    exectime_token *token = rig_begin("retried");
    misbehave("launch-fails");
    ck_assert_int_ne(gpu_try_spin(0, MS), CUDA_SUCCESS);
    misbehave("");
    gpu_spin(0, MS);
    rig_end(token);
    assert_ok(rig_flush(PATIENCE_NS));
    rig_assert_total("retried", MS);
    rig_close();
}
END_TEST

/* That would crash a thread that replays a graph. */
START_TEST(cupti_is_paused_with_the_last_backend_and_never_finalized)
{
    enum { IDLE, OLD, BUSY, CAPTURING };
    misbehave(_i == OLD ? "cupti-12.1" : "");
    exectime_backend *other;
    assert_ok(exectime_cuda_backend_new("other", 0, &other));
    rig_open();
    rig_close();
    gpu_spin(0, _i == BUSY ? LONG_KERNEL_NS : 0);
    ck_assert_int_eq(counter("fake_cuda_records"), 1);
    if (_i == CAPTURING)
        gpu_begin_capture(0);
    exectime_backend_free(other);
    gpu_spin(1, 0);
    ck_assert_int_eq(counter("fake_cuda_records"), 1);
    ck_assert_int_eq(counter("fake_cuda_finalizations"), 0);
    assert_ok(exectime_cuda_backend_new(NULL, 0, &other));
    exectime_backend_free(other);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("cuda", &tests);
    tcase_add_checked_fixture(tests, load_fake, NULL);
    add_device_tests(tests);
    tcase_add_loop_test(tests, a_refusal_names_the_fix_and_leaves_nothing_behind, 0,
                        XT_LENGTH(refusals));
    tcase_add_test(tests, a_missing_cupti_or_device_is_named);
    tcase_add_loop_test(tests, a_lost_record_is_counted_and_is_no_zero, 0, XT_LENGTH(losses));
    tcase_add_loop_test(tests, a_graph_that_lost_some_records_is_no_smaller_sum, 0,
                        XT_LENGTH(graph_losses));
    tcase_add_test(tests, every_kernel_of_a_long_row_counts);
    tcase_add_test(tests, a_record_may_come_before_its_call_returns);
    tcase_add_test(tests, a_launch_that_fails_is_not_waited_for);
    tcase_add_loop_test(tests, cupti_is_paused_with_the_last_backend_and_never_finalized, 0, 4);
    return suite;
}
