/* The adapter on graphs that ggml's own scheduler computes. */
#include <ggml-backend.h>

/* A device that claims every buffer, as an NPU whose memory the host can read does. */
static ggml_backend_dev_t npu;
#define ggml_backend_buft_get_device(type) (npu ? npu : ggml_backend_buft_get_device(type))

#include "integrations/ggml/exectime_ggml.h"
#include "tests/support/support.h"

#include <ggml-cpu.h>

static exectime_store *store;
static exectime_profiler *profiler;
static exectime_ggml *adapter;
static struct ggml_context *context;
static ggml_backend_t cpu;
static ggml_backend_sched_t scheduler;

static void set_up(uint64_t sample_every)
{
    store = test_memory_store();
    exectime_profiler_options options = {.struct_size = sizeof options,
                                         .sample_every = sample_every};
    assert_ok(exectime_profiler_new(store, &options, &profiler));
    assert_ok(exectime_ggml_new(exectime_profiler_observer(profiler), &adapter));
    context = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    cpu = ggml_backend_cpu_init();
    ggml_backend_cpu_set_n_threads(cpu, 1);
    scheduler = ggml_backend_sched_new(&cpu, NULL, 1, 64, false, false);
    ggml_backend_sched_set_eval_callback(scheduler, exectime_ggml_callback, adapter);
}

static void tear_down(void)
{
    assert_ok(exectime_ggml_close(adapter));
    ggml_backend_sched_free(scheduler);
    ggml_backend_free(cpu);
    ggml_free(context);
    exectime_profiler_free(profiler);
    exectime_store_free(store);
}

static struct ggml_tensor *input(enum ggml_type type, int64_t columns, int64_t rows, int64_t planes)
{
    struct ggml_tensor *tensor = ggml_new_tensor_3d(context, type, columns, rows, planes);
    ggml_set_input(tensor);
    return tensor;
}

/* With inputs of zero. Like llama.cpp, it builds each graph in the same memory. */
static enum ggml_status compute(struct ggml_tensor *result)
{
    struct ggml_cgraph *graph = ggml_new_graph_custom(context, 64, false);
    ggml_build_forward_expand(graph, result);
    ggml_backend_sched_reset(scheduler);
    ck_assert(ggml_backend_sched_alloc_graph(scheduler, graph));
    ggml_backend_buffer_clear(result->buffer, 0);
    enum ggml_status status = ggml_backend_sched_graph_compute(scheduler, graph);
    ggml_reset(context);
    return status;
}

static exectime_entry entry_after_run(const char *name)
{
    exectime_ggml_end_run(adapter);
    return test_entry(store, name);
}

START_TEST(a_product_counts_its_quantized_weights)
{
    set_up(0);
    compute(
        ggml_mul_mat(context, input(GGML_TYPE_Q4_0, 64, 10, 1), input(GGML_TYPE_F32, 64, 3, 1)));
    exectime_entry entry = entry_after_run("MUL_MAT");
    ck_assert_uint_eq(entry.size, 10 * 2 * 18 + 3 * 64 * 4 + 3 * 10 * 4);
    ck_assert_uint_eq(entry.work, 3 * 10 * 64);
    ck_assert(entry.quantized);
}
END_TEST

START_TEST(only_the_chosen_experts_work)
{
    set_up(0);
    compute(ggml_mul_mat_id(context, input(GGML_TYPE_F32, 32, 10, 8),
                            input(GGML_TYPE_F32, 32, 1, 3), input(GGML_TYPE_I32, 2, 3, 1)));
    exectime_entry entry = entry_after_run("MUL_MAT_ID");
    ck_assert_uint_eq(entry.size, 4 * (32 * 10 * 8 + 32 * 3 + 2 * 3 + 10 * 2 * 3));
    ck_assert_uint_eq(entry.work, 3 * 2 * 10 * 32);
    ck_assert_uint_eq(entry.bytes, entry.size - 4 * 32 * 10 * 2);
    ck_assert(!entry.quantized);
}
END_TEST

START_TEST(a_lookup_works_on_its_rows_alone)
{
    set_up(0);
    compute(
        ggml_get_rows(context, input(GGML_TYPE_Q8_0, 32, 1000, 1), input(GGML_TYPE_I32, 3, 1, 1)));
    exectime_entry entry = entry_after_run("GET_ROWS");
    ck_assert_uint_eq(entry.size, 1000 * 34 + 3 * 4 + 3 * 32 * 4);
    ck_assert_uint_eq(entry.work, 3 * 32);
    ck_assert_uint_eq(entry.bytes, 3 * 34 + 3 * 4 + 3 * 32 * 4);
}
END_TEST

START_TEST(attention_counts_keys_and_values_for_every_query_head)
{
    set_up(0);
    compute(ggml_flash_attn_ext(context, input(GGML_TYPE_F32, 32, 3, 4),
                                input(GGML_TYPE_F16, 32, 50, 2), input(GGML_TYPE_F16, 16, 50, 2),
                                NULL, 1, 0, 0));
    exectime_entry entry = entry_after_run("FLASH_ATTN_EXT");
    ck_assert_uint_eq(entry.size, 4 * 32 * 12 + 2 * 32 * 100 + 2 * 16 * 100 + 4 * 16 * 12);
    ck_assert_uint_eq(entry.work, 12 * 50 * (32 + 16));
}
END_TEST

START_TEST(unary_ops_have_their_own_names_and_views_have_no_entry)
{
    set_up(0);
    struct ggml_tensor *wide = input(GGML_TYPE_F32, 100, 6, 1);
    struct ggml_tensor *narrow = ggml_cont(context, ggml_view_2d(context, wide, 8, 6, 400, 0));
    compute(ggml_transpose(context, ggml_tanh(context, ggml_silu(context, narrow))));
    ck_assert_uint_eq(entry_after_run("CONT").size, 2 * 8 * 6 * 4);
    ck_assert_uint_eq(test_entry(store, "SILU").count, 1);
    ck_assert_uint_eq(test_entry(store, "TANH").count, 1);
    exectime_profiler_counts counts = {.struct_size = sizeof counts};
    assert_ok(exectime_profiler_get_counts(profiler, &counts));
    ck_assert_uint_eq(counts.recorded, 3);
}
END_TEST

START_TEST(each_graph_is_a_run_so_sampling_works)
{
    set_up(4);
    for (int i = 0; i < 12; i++)
        compute(ggml_tanh(context, ggml_silu(context, input(GGML_TYPE_F32, 8, 1, 1))));
    ck_assert_uint_eq(entry_after_run("SILU").count, 3);
    ck_assert_uint_eq(test_entry(store, "TANH").count, 3);
}
END_TEST

START_TEST(a_node_whose_shape_changes_has_an_entry_for_each)
{
    set_up(0);
    for (int rows = 1; rows <= 300; rows++)
        compute(ggml_silu(context, input(GGML_TYPE_F32, 8, rows, 1)));
    exectime_ggml_end_run(adapter);
    size_t entries;
    assert_ok(exectime_store_forget(store, NULL, "SILU", &entries));
    ck_assert_uint_eq(entries, 300);
}
END_TEST

START_TEST(a_run_ends_with_its_output_once_that_is_known)
{
    set_up(0);
    exectime_profiler_counts counts = {.struct_size = sizeof counts};
    for (int i = 0; i < 3; i++) {
        struct ggml_tensor *first = ggml_silu(context, input(GGML_TYPE_F32, 8, 1, 1));
        struct ggml_tensor *last = ggml_tanh(context, first);
        ggml_set_output(first);
        ggml_set_output(last);
        compute(last);
        assert_ok(exectime_profiler_get_counts(profiler, &counts));
        ck_assert_uint_eq(counts.open_runs, i == 0);
    }
    ck_assert_uint_eq(counts.recorded, 6);
}
END_TEST

START_TEST(convolutions_count_their_multiply_adds)
{
    set_up(0);
    /* Each has 3 input channels and 5 output channels. */
    compute(ggml_conv_3d_direct(context, ggml_new_tensor_4d(context, GGML_TYPE_F32, 2, 2, 2, 3 * 5),
                                ggml_new_tensor_4d(context, GGML_TYPE_F32, 4, 4, 4, 3 * 2), 1, 1, 1,
                                0, 0, 0, 1, 1, 1, 3, 2, 5));
    ck_assert_uint_eq(entry_after_run("CONV_3D").work, 2 * 5 * 27 * 8 * 3);
    compute(ggml_conv_transpose_1d(context, input(GGML_TYPE_F32, 4, 5, 3),
                                   input(GGML_TYPE_F32, 7, 3, 1), 2, 0, 1));
    ck_assert_uint_eq(entry_after_run("CONV_TRANSPOSE_1D").work, 7 * 3 * 4 * 5);
    compute(ggml_conv_transpose_2d_p0(context,
                                      ggml_new_tensor_4d(context, GGML_TYPE_F16, 4, 4, 5, 3),
                                      input(GGML_TYPE_F32, 7, 6, 3), 2));
    ck_assert_uint_eq(entry_after_run("CONV_TRANSPOSE_2D").work, 7 * 6 * 3 * 16 * 5);
}
END_TEST

/* ggml's BLAS device stands in: it has no pinned memory, and takes only large products. */
START_TEST(an_npu_with_host_memory_is_not_the_cpu)
{
    set_up(0);
    npu = ggml_backend_dev_by_name("BLAS");
    if (!npu) {
        puts("skipped: this llama.cpp has no BLAS device");
        return;
    }
    compute(ggml_silu(context, ggml_mul_mat(context, input(GGML_TYPE_F32, 64, 64, 1),
                                            input(GGML_TYPE_F32, 64, 64, 1))));
    exectime_ggml_end_run(adapter);
    size_t on_npu;
    size_t on_cpu;
    assert_ok(exectime_store_forget(store, "BLAS", "MUL_MAT", &on_npu));
    assert_ok(exectime_store_forget(store, "cpu", "SILU", &on_cpu));
    ck_assert(on_npu == 1 && on_cpu == 1);
}
END_TEST

static exectime_status *assert_low_power(void *user, const exectime_entry *entry)
{
    (void)user;
    ck_assert_ptr_nonnull(strstr(entry->device, "[power=low]"));
    return NULL;
}

START_TEST(settings_join_every_device)
{
    set_up(0);
    npu = ggml_backend_dev_by_name("BLAS");
    char text[] = "power=low";
    const char *setting = text;
    assert_ok(exectime_ggml_set_settings(adapter, &setting, 1));
    text[0] = 't';
    compute(ggml_silu(context, ggml_mul_mat(context, input(GGML_TYPE_F32, 64, 64, 1),
                                            input(GGML_TYPE_F32, 64, 64, 1))));
    ck_assert_uint_eq(entry_after_run("MUL_MAT").count, 1);
    assert_ok(exectime_store_visit(store, assert_low_power, NULL));
    assert_fails(exectime_ggml_set_settings(adapter, &setting, 1), EXECTIME_ERROR_ARGUMENT, "once");
}
END_TEST

static bool always(void *user)
{
    (void)user;
    return true;
}

START_TEST(an_aborted_op_is_not_recorded)
{
    set_up(0);
    ggml_backend_cpu_set_abort_callback(cpu, always, NULL);
    ck_assert_int_eq(compute(ggml_tanh(context, input(GGML_TYPE_F32, 8, 1, 1))),
                     GGML_STATUS_ABORTED);
    ggml_backend_cpu_set_abort_callback(cpu, NULL, NULL);
    compute(ggml_silu(context, input(GGML_TYPE_F32, 8, 1, 1)));
    ck_assert_uint_eq(entry_after_run("SILU").count, 1);
    ck_assert_uint_eq(test_entry(store, "TANH").count, 0);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("ggml adapter", &tests);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, a_product_counts_its_quantized_weights);
    tcase_add_test(tests, only_the_chosen_experts_work);
    tcase_add_test(tests, a_lookup_works_on_its_rows_alone);
    tcase_add_test(tests, attention_counts_keys_and_values_for_every_query_head);
    tcase_add_test(tests, unary_ops_have_their_own_names_and_views_have_no_entry);
    tcase_add_test(tests, each_graph_is_a_run_so_sampling_works);
    tcase_add_test(tests, a_node_whose_shape_changes_has_an_entry_for_each);
    tcase_add_test(tests, a_run_ends_with_its_output_once_that_is_known);
    tcase_add_test(tests, convolutions_count_their_multiply_adds);
    tcase_add_test(tests, an_npu_with_host_memory_is_not_the_cpu);
    tcase_add_test(tests, settings_join_every_device);
    tcase_add_test(tests, an_aborted_op_is_not_recorded);
    return suite;
}
