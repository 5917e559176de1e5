/* exectime-llama's choices, for costs like a real GPU's, checked by llama.cpp's own count. On a
 * software GPU, measured costs would never put anything there. */
#include "integrations/ggml/llama/job.h"
#include "scheduler/random.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const models[] = {MODELS "/dense.gguf", MODELS "/experts.gguf"};

static job work;

static bool start(const char *path, uint64_t budget)
{
    setenv("GGML_VK_VISIBLE_DEVICES", "0", 0); /* or ggml passes over a software GPU */
    runtime_start();
    work = (job){.asked = {path, .budget = budget, .cache_type = GGML_TYPE_F16, .threads = 1},
                 .store = test_memory_store()};
    exectime_status *status = runtime_find_gpu(NULL, &work.asked.gpu);
    if (status)
        printf("skipped: %s\n", exectime_status_message(status));
    else
        assert_ok(job_prepare(&work));
    exectime_status_free(status);
    return !status;
}

static void tear_down(void)
{
    exectime_store_free(work.store);
    job_release(&work);
}

static memory_count count_memory(const placement *where)
{
    llama_flags flags;
    memory_count count;
    assert_ok(placement_to_flags(&work.asked, &work.model, where, &flags));
    assert_ok(runtime_count_memory(&work.asked, &flags, &count));
    return count;
}

START_TEST(flags_put_each_block_where_it_was_planned)
{
    if (!start(models[_i], UINT64_MAX / 4))
        return;
    const layout *model = &work.model;
    ck_assert_uint_eq(model->block_count, 2 + 2 * 8);
    uint64_t random = 1;
    for (int first = 0; first <= 8; first++) {
        placement where = {.host_cache = first % 3 == 1};
        for (size_t i = 1; i < model->block_count; i++)
            where.on_gpu[i] = model->blocks[i].role == BLOCK_ATTENTION
                                  ? model->blocks[i].layer >= first
                                  : xt_random_below(&random, 2);
        memory_count count = count_memory(&where);
        size_t last = model->block_count - 1;
        uint64_t logits =
            where.on_gpu[last] ? model->blocks[last].buffer_bytes[where.host_cache] : 0;
        /* Buffers are padded, by far less than any block. */
        ck_assert_double_eq_tol((double)(count.total - count.compute + logits),
                                (double)placement_bytes(model, &where), 4096);
    }
}
END_TEST

/* A block on the GPU takes 1 µs, a crossing 5, and any other block on the CPU 100. */
static void add_costs(int64_t cpu_attention_us, int64_t host_cache_us)
{
    const layout *model = &work.model;
    for (const block *part = model->blocks; part < model->blocks + model->block_count; part++) {
        bool attention = part->role == BLOCK_ATTENTION;
        assert_ok(exectime_store_record(work.store, work.cpu.text, &part->op,
                                        1000 * (attention ? cpu_attention_us : 100)));
        assert_ok(exectime_store_record(work.store, work.gpus[0].backend.text, &part->op, 1000));
        assert_ok(exectime_store_record(work.store, work.gpus[1].backend.text, &part->op,
                                        1000 * (attention ? host_cache_us : 1)));
    }
    for (int mode = 0; mode < 2; mode++) {
        const char *gpu = work.gpus[mode].backend.text;
        assert_ok(exectime_store_record_transfer(work.store, work.cpu.text, gpu,
                                                 2 * model->crossing_bytes, false, 5000));
        assert_ok(exectime_store_record_transfer(work.store, gpu, work.cpu.text,
                                                 2 * model->crossing_bytes, false, 5000));
    }
}

/* The budget that has room for all attention, and for nothing else. */
static bool start_with_room_for_attention(const char *path)
{
    if (!start(path, UINT64_MAX / 4))
        return false;
    placement attention = {0};
    for (size_t i = 0; i < work.model.block_count; i++)
        attention.on_gpu[i] = work.model.blocks[i].role == BLOCK_ATTENTION;
    uint64_t budget = count_memory(&attention).total + 16384;
    tear_down();
    return start(path, budget);
}

START_TEST(in_a_deep_context_attention_gets_the_gpu)
{
    if (!start_with_room_for_attention(models[_i]))
        return;
    add_costs(10000, 20000);
    shortlist list;
    assert_ok(job_choose(&work, &list));
    candidate ours = list.items[0];
    ck_assert(!ours.flags.host_cache && ours.flags.gpu_layers == 9);
    ck_assert_uint_le(ours.memory, work.asked.budget);
    ck_assert_int_eq(ours.predicted_ns, 1000 * (8 * 1 + 10 * 100 + 16 * 5));
    candidate fit = list.items[list.count - 1];
    ck_assert(fit.is_fit && fit.predicted_ns > 2 * ours.predicted_ns);
}
END_TEST

START_TEST(in_a_shallow_context_the_cache_gives_way)
{
    if (!start_with_room_for_attention(models[_i]))
        return;
    add_costs(30, 4);
    shortlist list;
    assert_ok(job_choose(&work, &list));
    candidate ours = list.items[0];
    ck_assert(ours.flags.host_cache);
    ck_assert_uint_le(ours.memory, work.asked.budget);
    ck_assert_int_eq(ours.predicted_ns, 1000 * (100 + 5 + 8 * 4 + 9 * 1));
}
END_TEST

START_TEST(logits_that_do_not_fit_leave_the_gpu_to_the_layers)
{
    if (!start(MODELS "/wordy.gguf", 30 << 20))
        return;
    add_costs(100, 1000);
    shortlist list;
    assert_ok(job_choose(&work, &list));
    candidate ours = list.items[0];
    ck_assert_uint_le(ours.memory, work.asked.budget);
    ck_assert_int_eq(ours.predicted_ns, 1000 * (100 + 5 + 4 * 1 + 5 + 100));
}
END_TEST

/* Room for everything but the feed-forward blocks or experts of five layers. */
START_TEST(the_hand_rule_races_whichever_blocks_the_plan_takes)
{
    if (!start(models[_i], UINT64_MAX / 4))
        return;
    placement rule = {0};
    for (size_t i = 1; i < work.model.block_count; i++)
        rule.on_gpu[i] =
            work.model.blocks[i].role == BLOCK_ATTENTION || work.model.blocks[i].layer >= 5;
    uint64_t budget = count_memory(&rule).total + 16384;
    tear_down();
    start(models[_i], budget);
    add_costs(10000, 20000);
    shortlist list;
    assert_ok(job_choose(&work, &list));
    size_t found = 0;
    for (const candidate *one = list.items; one < list.items + list.count; one++) {
        ck_assert_uint_le(one->memory, budget);
        ck_assert_msg(!one->flags.host_cache, "%s cannot win", one->name);
        bool same = true;
        for (size_t i = 0; i < work.model.block_count; i++)
            same &=
                flags_gpu_share(&work.model, &one->flags, &work.model.blocks[i]) == rule.on_gpu[i];
        found += same;
    }
    ck_assert_uint_eq(found, 1);
}
END_TEST

/* No prediction counts once the race has run, and an entrant that cannot load drops out of it. */
START_TEST(the_race_orders_by_what_it_measured)
{
    if (!start(models[0], UINT64_MAX / 4))
        return;
    struct llama_model_tensor_buft_override broken[] = {{"(", ggml_backend_cpu_buffer_type()}, {0}};
    shortlist list = {{{.name = "broken", .flags.overrides = broken, .predicted_ns = 1000},
                       {.name = "GPU", .flags.gpu_layers = 2, .predicted_ns = 2000},
                       {.name = "CPU", .predicted_ns = 1000000000}},
                      3};
    work.race_ns = 1;
    assert_ok(job_race(&work, &list));
    ck_assert_uint_eq(list.count, 2);
    ck_assert_int_gt(list.items[0].measured_ns, 10000);
    ck_assert_int_le(list.items[0].measured_ns, list.items[1].measured_ns);
    ck_assert_int_ne(list.items[1].measured_ns, list.items[1].predicted_ns);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("exectime-llama's choices", &tests);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, flags_put_each_block_where_it_was_planned, 0, 2);
    tcase_add_loop_test(tests, in_a_deep_context_attention_gets_the_gpu, 0, 2);
    tcase_add_loop_test(tests, in_a_shallow_context_the_cache_gives_way, 0, 2);
    tcase_add_test(tests, logits_that_do_not_fit_leave_the_gpu_to_the_layers);
    tcase_add_loop_test(tests, the_hand_rule_races_whichever_blocks_the_plan_takes, 0, 2);
    tcase_add_test(tests, the_race_orders_by_what_it_measured);
    return suite;
}
