#include "tests/store/file/fixture.h"

#include "libprofiler/base/array.h"
#include "store/file/format/contents.h"
#include "store/rows.h"
#include "store/store.h"

#include <exectime/samples.h>

#include <glob.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

const char *store_path(const char *name, int format)
{
    char full[128];
    snprintf(full, sizeof full, "%s.%s", name, format == JSON ? "json" : "db");
    return test_path(full);
}

const char *frozen_path(int format, int version)
{
    char name[64];
    snprintf(name, sizeof name, "tests/store/file/%s/version-%d.%s",
             format == JSON ? "json" : "sqlite", version, format == JSON ? "json" : "db");
    return test_source_path(name);
}

exectime_store *open_store(const char *path)
{
    exectime_store *store;
    assert_ok(exectime_store_open(path, NULL, &store));
    return store;
}

exectime_store *open_read_only(const char *path)
{
    exectime_store_options options = {.struct_size = sizeof options, .read_only = true};
    exectime_store *store;
    assert_ok(exectime_store_open(path, &options, &store));
    return store;
}

void save_and_free(exectime_store *store)
{
    assert_ok(exectime_store_save(store));
    exectime_store_free(store);
}

void record(exectime_store *store, const char *op, int count)
{
    exectime_op described = test_op(op, 64);
    for (int i = 0; i < count; i++)
        assert_ok(exectime_store_record(store, "cpu", &described, 1000 + 100 * i));
}

uint64_t count_in_file(const char *path, const char *op)
{
    exectime_store *store = open_read_only(path);
    uint64_t count = test_entry(store, op).count;
    exectime_store_free(store);
    return count;
}

static void add_dated_sample(exectime_store *store, xt_key key, uint64_t work, xt_sample sample,
                             int64_t when_us)
{
    xt_sample_room room;
    xt_stats stats = xt_stats_of_sample(&sample, when_us, &room);
    xt_store_lock(store);
    assert_ok(xt_store_add_stats(store, &key, work, &stats));
    xt_store_unlock(store);
}

void record_reference(exectime_store *store)
{
    xt_key conv = {{"opencl", "Mali-G715", "Conv", "", false, false},
                   4096,
                   "float[1,8,8,8],float[8,1,3,3]->float[1,8,8,8] depthwise",
                   0};
    const int64_t times[] = {0, 127, 128, 150000, 150001, 151000, 46000000};
    for (size_t i = 0; i < XT_LENGTH(times); i++)
        add_dated_sample(store, conv, 4608, (xt_sample){times[i], times[i] / 2, 2100}, 0);
    exectime_op relu = test_op("Relu", 64);
    exectime_op odd = test_op("a\"b\\c/'d';--\n\x1b\xc3\xa9\xf0\x9f\x98\x80", INT64_MAX);
    exectime_op loop = test_op("Loop", 0);
    odd.quantized = true;
    assert_ok(exectime_store_record(store, "cpu@Pixel 8", &relu, 900));
    assert_ok(exectime_store_record(store, "cpu", &relu, 700));
    assert_ok(exectime_store_record(store, "cpu@a@b", &odd, INT64_MAX));
    assert_ok(exectime_store_record(store, "npu", &relu, 5));
    assert_ok(exectime_store_mark_unsupported(store, "npu", &relu));
    assert_ok(exectime_store_mark_unsupported(store, "npu", &loop));
    assert_ok(
        exectime_store_record_transfer(store, "cpu@Pixel 8", "opencl@Mali-G715", 800, true, 40000));
}

static void add_layer(exectime_store *store, xt_workload_key workload, xt_layer_key layer,
                      xt_sample sample, uint64_t work)
{
    xt_sample_room room;
    xt_layer_stats stats = {xt_stats_of_sample(&sample, 0, &room), work, work / 2};
    xt_store_lock(store);
    assert_ok(xt_store_add_layer(store, &workload, &layer, &stats));
    assert_ok(xt_store_add_runs(store, &workload, &stats.times, work % 2));
    xt_store_unlock(store);
}

void record_reference_2(exectime_store *store)
{
    xt_key gemm = {{"cuda", "H100 [power=700W]", "Gemm", "", false, false}, 96, "", 0};
    for (int64_t i = 0; i < 70; i++)
        add_dated_sample(store, gemm, 8, (xt_sample){900 + i, 900, 4000 + i % 3 * 100},
                         INT64_C(1798000000000000) + i * 1000);
    xt_workload_key net = {"net \"2\"", "cpu@Pixel 8 + cuda@H100 [power=700W]", 0};
    xt_layer_key layer = {"/encoder/layer.3/\xc3\xa9", "Gemm", "cuda", gemm.series.device};
    add_layer(store, net, layer, (xt_sample){900, 800, 4000}, 101);
    add_layer(store, net, layer, (xt_sample){150000, 700, 4000}, 301);
    add_layer(store, net, (xt_layer_key){"", "Relu", "cpu", "Pixel 8"}, (xt_sample){5, 5, 5}, 0);
    assert_ok(exectime_store_record_run(store, NULL, &(const char *){"npu"}, 1, 31000000));
}

void record_reference_3(exectime_store *store)
{
    xt_key gather = {{"cpu", "Pixel 8", "Gather", "", false, false}, 9000, "", 64};
    add_dated_sample(store, gather, 0, (xt_sample){70, 70, 70}, INT64_C(1798700000000000));
    const exectime_run_time times[] = {{5000, 1000, 300, true, false}, {.ns = 4100}};
    const exectime_metric kernel = {"kernel", "/stem", "Conv", "gemm<\"\xc3\xa9\">", 700, 3};
    for (int second = 0; second < 2; second++)
        assert_ok(exectime_store_add_runs(
            store, &EXECTIME_STRUCT(exectime_runs, .workload = "model", .model = second ? "b" : "a",
                                    .backends = &(const char *){"cpu@Pixel 8"}, .backend_count = 1,
                                    .times = times, .time_count = 2, .slowed = second,
                                    .skipped_runs = 5, .metrics = &kernel, .metric_count = 1)));
}

void record_random(exectime_store *store, uint64_t seed)
{
    static const char *const names[] = {"cpu", "gpu", "1", "1.0"};
    static const char *const devices[] = {"", "phone", "PHONE", "null"};
    static const char *const shapes[] = {"", "float[2]->float[2]", "-> a \"variant\""};
    for (int i = 0; i < 150; i++) {
        uint64_t bits = test_random(&seed);
        bool transfer = bits % 4 == 0;
        xt_key key = {{names[bits >> 2 & 1], devices[bits >> 3 & 3], names[bits >> 5 & 3],
                       transfer ? devices[bits >> 7 & 1] : "", transfer, bits >> 8 & 1},
                      bits >> 9 & 1 ? INT64_MAX : 0,
                      transfer ? "" : shapes[(bits >> 10) % 3],
                      0};
        for (uint64_t repeat = 0; repeat <= (bits >> 20 & 7); repeat++) {
            int64_t ns = (int64_t)(test_random(&seed) >> 1 >> test_random(&seed) % 64);
            xt_sample sample = {ns, ns / 3, ns / 2};
            add_dated_sample(store, key, bits >> 40, sample, 1 + (int64_t)(bits >> 30 & 63));
            xt_workload_key workload = {devices[bits >> 12 & 1],
                                        bits >> 13 & 1 ? "cpu@" : "cpu@ + gpu@", 0};
            add_layer(store, workload,
                      (xt_layer_key){devices[bits >> 14 & 3], key.series.name, "cpu", ""}, sample,
                      bits >> 2);
            const exectime_metric metric = {"idle", devices[bits >> 14 & 3], NULL, NULL, ns, 0};
            assert_ok(exectime_store_add_runs(
                store, &EXECTIME_STRUCT(exectime_runs, .workload = workload.name,
                                        .backends = &(const char *){"cpu@"}, .backend_count = 1,
                                        .metrics = &metric, .metric_count = 1)));
        }
        exectime_op op = test_op(key.series.name, 0);
        if (i % 50 == 0)
            assert_ok(exectime_store_mark_unsupported(store, key.series.backend, &op));
    }
}

static bool same_pairs(const xt_stats *x, const xt_stats *y, xt_pair_list list)
{
    bool same = xt_pair_count(x, list) == xt_pair_count(y, list);
    for (size_t i = 0; same && i < xt_pair_count(x, list); i++)
        same = xt_pair_at(x, list, i).first == xt_pair_at(y, list, i).first &&
               xt_pair_at(x, list, i).second == xt_pair_at(y, list, i).second;
    return same;
}

static bool same_stats(const xt_stats *x, const xt_stats *y)
{
    return x->count == y->count && x->total_ns == y->total_ns && x->self_ns == y->self_ns &&
           x->host_ns == y->host_ns && x->min_ns == y->min_ns && x->max_ns == y->max_ns &&
           same_pairs(x, y, XT_TIMES);
}

static bool same_entry(const xt_entry *a, const xt_entry *b)
{
    if (!a || !b)
        return a == b;
    return a->size == b->size && strcmp(a->shape, b->shape) == 0 && a->work == b->work &&
           a->bytes == b->bytes && same_stats(&a->stats, &b->stats);
}

static void assert_same_workloads(const xt_workload *a, const xt_workload *b)
{
    ck_assert_uint_eq(HASH_COUNT(a), HASH_COUNT(b));
    for (; a; a = a->hh.next) {
        const xt_workload *twin = xt_workloads_find(b, &a->key);
        ck_assert(twin && twin->key.model == a->key.model && twin->timed_runs == a->timed_runs &&
                  same_stats(&twin->latency, &a->latency));
        ck_assert_uint_eq(HASH_COUNT(a->metrics), HASH_COUNT(twin->metrics));
        for (const xt_metric *metric = a->metrics; metric; metric = metric->hh.next) {
            const xt_metric *other = xt_metrics_find(twin->metrics, &metric->key);
            if (!other || !same_stats(&other->values, &metric->values))
                ck_abort_msg("the metric %s differs", metric->key.name);
        }
        ck_assert_uint_eq(HASH_COUNT(a->layers), HASH_COUNT(twin->layers));
        for (const xt_layer *layer = a->layers; layer; layer = layer->hh.next) {
            const xt_layer *other = xt_workload_find_layer(twin, &layer->key);
            if (!other || other->stats.work != layer->stats.work ||
                other->stats.bytes != layer->stats.bytes ||
                !same_stats(&other->stats.times, &layer->stats.times))
                ck_abort_msg("the layer %s differs", layer->key.label);
        }
    }
}

void assert_same_entries(exectime_store *a, exectime_store *b)
{
    xt_row *rows[2];
    size_t counts[2];
    assert_ok(xt_table_rows(&a->table, &rows[0], &counts[0]));
    assert_ok(xt_table_rows(&b->table, &rows[1], &counts[1]));
    ck_assert_uint_eq(counts[0], counts[1]);
    for (size_t i = 0; i < counts[0]; i++) {
        xt_row x = rows[0][i];
        xt_row y = rows[1][i];
        if (xt_series_key_compare(&x.series->key, &y.series->key) != 0 ||
            x.series->unsupported != y.series->unsupported || !same_entry(x.entry, y.entry))
            ck_abort_msg("row %zu (%s) differs", i, x.series->key.name);
    }
    assert_same_workloads(a->table.workloads, b->table.workloads);
    free(rows[0]);
    free(rows[1]);
}

void assert_file_holds_exactly(const char *path, exectime_store *expected)
{
    exectime_store *found = open_read_only(path);
    assert_same_entries(found, expected);
    for (const xt_series *series = expected->table.series; series; series = series->hh.next) {
        const xt_series *twin = xt_table_find(&found->table, &series->key);
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next) {
            const xt_stats *stats = &xt_series_find(twin, entry->size, entry->shape)->stats;
            ck_assert(same_pairs(stats, &entry->stats, XT_HOST_TIMES));
            ck_assert(same_pairs(stats, &entry->stats, XT_RECENT_TIMES));
        }
    }
    exectime_store_free(found);
}

void assert_file_holds(const char *path, exectime_store *expected)
{
    exectime_store *found = open_read_only(path);
    assert_same_entries(found, expected);
    exectime_store_free(found);
}

uint64_t folder_checksum(void)
{
    glob_t files = {0};
    glob(test_path("*"), 0, NULL, &files);
    uint64_t sum = files.gl_pathc;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "rb");
        ck_assert_ptr_nonnull(file);
        for (int byte; (byte = getc_unlocked(file)) != EOF;)
            sum = sum * 1000003 + (uint64_t)byte;
        fclose(file);
    }
    globfree(&files);
    return sum;
}

size_t files_in_folder(void)
{
    glob_t files = {0};
    glob(test_path("*"), GLOB_PERIOD, NULL, &files);
    size_t count = files.gl_pathc - 2; /* "." and ".." */
    globfree(&files);
    return count;
}

void copy_file(const char *from, const char *to)
{
    FILE *source = fopen(from, "rb");
    FILE *copy = fopen(to, "wb");
    ck_assert(source && copy);
    for (int byte; (byte = getc_unlocked(source)) != EOF;)
        putc_unlocked(byte, copy);
    fclose(source);
    ck_assert_int_eq(fclose(copy), 0);
}

pid_t start_child(void (*work)(const void *argument), const void *argument)
{
    pid_t child = fork();
    if (child == 0) {
        work(argument);
        _exit(0);
    }
    ck_assert_int_gt(child, 0);
    return child;
}

int wait_for_child(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}
