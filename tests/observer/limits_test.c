/* What bounds a profiler's memory, and that its totals stay exact meanwhile. */
#include "observer/profiler/samples.h"
#include "store/shard.h"
#include "tests/observer/fixture.h"

#include <stdio.h>
#include <stdlib.h>

static fixture f;

/* Check reports every assertion to its parent process, which is too slow for these loops. */
static void unprepared_op(exectime_run *run, const exectime_op *op, int64_t ns)
{
    exectime_token *token;
    if (exectime_observer_op_begin_unprepared(run, f.backend, op, &token))
        ck_abort();
    f.clock.now_ns += ns;
    exectime_observer_op_end(run, token);
}

static exectime_status *add_up(void *total_ns, const exectime_entry *entry)
{
    *(int64_t *)total_ns += entry->total_ns;
    return NULL;
}

static int64_t total_of_entries(void)
{
    int64_t total_ns = 0;
    assert_ok(exectime_store_visit(f.store, add_up, &total_ns));
    return total_ns;
}

START_TEST(shapes_past_the_cap_are_folded_and_counted)
{
    fixture_open(&f, true, (exectime_profiler_options){.max_shapes = 10});
    exectime_run *run = fixture_run(&f);
    uint64_t bytes = 0;
    for (int64_t i = 0; i < 1010; i++) {
        exectime_tensor tensor = {"int8", (int64_t[]){(1 << 20) + i % 1000}, 1};
        exectime_op op = {.struct_size = sizeof op,
                          .name = "Add",
                          .inputs = &tensor,
                          .input_count = 1,
                          .work = 3};
        bytes += (uint64_t)tensor.dims[0];
        exectime_site *site;
        if (!_i) {
            unprepared_op(run, &op, 5);
            continue;
        }
        assert_ok(exectime_observer_prepare(f.observer, f.backend, &op, &site));
        fixture_op(&f, run, site, 5);
        exectime_observer_release(f.observer, site);
    }
    exectime_observer_run_end(run);
    ck_assert_int_eq(total_of_entries(), 5050);
    ck_assert_uint_eq(f.store->table.entry_count, 11);
    ck_assert_uint_eq(fixture_counts(&f).folded_shapes, 990);
    ck_assert(fixture_layer(&f, "").bytes == bytes && fixture_layer(&f, "").work == 3030);
    fixture_close(&f);
}
END_TEST

START_TEST(labels_past_the_cap_are_folded_and_counted)
{
    fixture_open(&f, true, NO_OPTIONS);
    exectime_run *run = fixture_run(&f);
    char label[16];
    exectime_op op = test_op("Add", 8);
    op.label = label;
    for (int i = 0; i < XT_MAX_LAYERS + 100; i++) {
        snprintf(label, sizeof label, "%d", i);
        unprepared_op(run, &op, 1);
    }
    exectime_observer_run_end(run);
    ck_assert_uint_eq(HASH_COUNT(fixture_workload(&f)->layers), XT_MAX_LAYERS + 1);
    ck_assert_uint_eq(fixture_layer(&f, XT_FOLDED_LABEL).times.count, 100);
    ck_assert_uint_eq(fixture_counts(&f).folded_labels, 100);
    ck_assert_int_eq(total_of_entries(), XT_MAX_LAYERS + 100);
    ck_assert_uint_le(((xt_shard *)f.store->shards)->tally_bytes, XT_MAX_SHARD_BYTES);
    fixture_close(&f);
}
END_TEST

START_TEST(a_run_too_long_to_hold_back_counts_once)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Add");
    exectime_run *run = fixture_run(&f);
    for (int i = 0; i < XT_MAX_HELD_READINGS + 1000; i++)
        fixture_op(&f, run, site, 1);
    ck_assert_int_ge(total_of_entries(), XT_MAX_HELD_READINGS);
    exectime_observer_run_end(run);
    ck_assert_int_eq(fixture_layer(&f, "").times.total_ns, XT_MAX_HELD_READINGS + 1000);
    ck_assert(fixture_workload(&f)->timed_runs == 1 && fixture_workload(&f)->latency.count == 1);
    fixture_close(&f);
}
END_TEST

START_TEST(times_of_any_spread_and_number_match_a_plain_histogram)
{
    fixture_open(&f, true, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Add");
    xt_stats expected = {0};
    uint64_t seed = 1;
    for (int i = 0; i < (_i ? 1100 : 20); i++) {
        exectime_run *run = fixture_run(&f);
        for (int j = 0; j < 1000; j++) {
            int64_t ns = _i ? 77 : (int64_t)(test_random(&seed) >> (20 + test_random(&seed) % 44));
            fixture_op(&f, run, site, ns);
            if (xt_stats_add(&expected, &(xt_sample){ns, ns, ns}))
                ck_abort();
        }
        exectime_observer_run_end(run);
    }
    xt_stats layer = fixture_layer(&f, "").times;
    assert_ok(xt_stats_check(&f.store->table.series->entries->stats));
    ck_assert(layer.total_ns == expected.total_ns && layer.times.length == expected.times.length);
    for (size_t i = 0; i < layer.times.length; i++)
        if (layer.times.buckets[i].count != expected.times.buckets[i].count)
            ck_abort();
    xt_stats_release(&expected);
    fixture_close(&f);
}
END_TEST

START_TEST(any_of_thousands_of_open_runs_can_be_cancelled)
{
    enum { RUNS = 3000, OPS = 80 };
    static exectime_run *runs[RUNS];
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Add");
    /* Together, the rounds pass the limit on what is held at once. */
    for (int round = 1; round <= 3; round++) {
        for (int i = 0; i < RUNS; i++)
            runs[i] = fixture_run(&f);
        for (int op = 0; op < OPS * RUNS; op++)
            fixture_op(&f, runs[op / 10 % RUNS], site, op / 10 % 2 ? 1000 : 1);
        for (int i = 0; i < RUNS; i++)
            (i % 2 ? exectime_observer_run_cancel : exectime_observer_run_end)(runs[i]);
        ck_assert_int_eq(fixture_layer(&f, "").times.total_ns, round * OPS * RUNS / 2);
        ck_assert_int_eq((int64_t)fixture_workload(&f)->timed_runs, round * RUNS / 2);
    }
    fixture_close(&f);
}
END_TEST

START_TEST(runs_that_never_end_are_counted_and_hold_little)
{
    enum { RUNS = 8000, OPS = 80 };
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Add");
    for (int i = 0; i < RUNS; i++) {
        exectime_run *run = fixture_run(&f);
        for (int j = 0; j < OPS; j++)
            fixture_op(&f, run, site, 1);
        fixture_begin(run, site);
    }
    ck_assert_uint_eq(fixture_counts(&f).open_runs, RUNS);
    ck_assert_int_le(f.clock.running_count, 70);
    ck_assert_int_lt(f.clock.timer_count, RUNS * OPS / 10);
    ck_assert_int_gt(total_of_entries(), RUNS * OPS * 9 / 10 - XT_MAX_SET_ASIDE_READINGS);
    assert_fails(exectime_profiler_flush(f.profiler, 0), EXECTIME_ERROR_TIMER, "was not ended");
    fixture_run_op(&f, site, 1);
    ck_assert_uint_eq(fixture_workload(&f)->latency.count, 1);
    fixture_close(&f);
}
END_TEST

START_TEST(past_the_cap_on_open_runs_new_ones_are_reported)
{
    fixture_open(&f, true, NO_OPTIONS);
    exectime_run *first = fixture_run(&f);
    for (int i = 1; i < XT_MAX_OPEN_RUNS; i++)
        fixture_run(&f);
    ck_assert_ptr_null(fixture_run(&f));
    assert_fails(exectime_profiler_flush(f.profiler, 0), EXECTIME_ERROR_TIMER, "never ended");
    exectime_observer_run_cancel(first);
    ck_assert_ptr_nonnull(fixture_run(&f));
    fixture_close(&f);
}
END_TEST

enum { THREADS = 8, NODES = 3000, RUNS_PER_THREAD = 4 };
static pthread_barrier_t all_are_open;

static void *run_many_nodes(void *cpu)
{
    char label[16];
    for (int i = 0; i < RUNS_PER_THREAD; i++) {
        exectime_run *run = fixture_run(&f);
        for (int node = 0; node < NODES; node++) {
            exectime_op op = test_op("Add", (uint64_t)node);
            snprintf(label, sizeof label, "%d", node);
            op.label = label;
            exectime_token *token;
            exectime_status_free(exectime_observer_op_begin_unprepared(run, cpu, &op, &token));
            exectime_observer_op_end(run, token);
        }
        pthread_barrier_wait(&all_are_open);
        exectime_observer_run_end(run);
    }
    return NULL;
}

START_TEST(threads_with_a_large_graph_share_shards_and_lose_nothing)
{
    fixture_open(&f, true, NO_OPTIONS);
    exectime_backend *cpu;
    assert_ok(exectime_cpu_backend_new(NULL, &cpu));
    pthread_barrier_init(&all_are_open, NULL, THREADS);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_many_nodes, cpu), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    int shard_count = 0;
    for (const xt_feeder *shard = f.store->shards; shard; shard = shard->next)
        shard_count++;
    ck_assert_int_lt(shard_count, THREADS);
    int64_t total_ns = 0;
    for (const xt_layer *layer = fixture_workload(&f)->layers; layer; layer = layer->hh.next) {
        total_ns += layer->stats.times.total_ns;
        const uint64_t count = (uint64_t)THREADS * RUNS_PER_THREAD;
        if (layer->stats.times.count != count ||
            layer->stats.bytes != count * strtoull(layer->key.label, NULL, 10))
            ck_abort();
    }
    ck_assert_int_eq(total_of_entries(), total_ns);
    ck_assert_uint_eq(f.store->table.entry_count, NODES);
    exectime_backend_free(cpu);
    fixture_close(&f);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("profiler-limits", &tests);
    tcase_add_test(tests, threads_with_a_large_graph_share_shards_and_lose_nothing);
#ifdef __SANITIZE_THREAD__
    /* The rest have one thread, and would take a minute. */
    return suite;
#endif
    tcase_add_loop_test(tests, shapes_past_the_cap_are_folded_and_counted, 0, 2);
    tcase_add_test(tests, labels_past_the_cap_are_folded_and_counted);
    tcase_add_loop_test(tests, a_run_too_long_to_hold_back_counts_once, 0, 2);
    tcase_add_loop_test(tests, times_of_any_spread_and_number_match_a_plain_histogram, 0, 2);
    tcase_add_loop_test(tests, any_of_thousands_of_open_runs_can_be_cancelled, 0, 2);
    tcase_add_loop_test(tests, runs_that_never_end_are_counted_and_hold_little, 0, 2);
    tcase_add_test(tests, past_the_cap_on_open_runs_new_ones_are_reported);
    return suite;
}
