#include "tests/store/file/fixture.h"

#include "libprofiler/base/array.h"
#include "store/rows.h"
#include "store/store.h"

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

static void add_sample(exectime_store *store, xt_key key, uint64_t work, xt_sample sample)
{
    xt_sample_room room;
    xt_stats stats = xt_stats_of_sample(&sample, 0, &room);
    xt_store_lock(store);
    assert_ok(xt_store_add_stats(store, &key, work, &stats));
    xt_store_unlock(store);
}

void record_reference(exectime_store *store)
{
    xt_key conv = {{"opencl", "Mali-G715", "Conv", "", false, false},
                   4096,
                   "float[1,8,8,8],float[8,1,3,3]->float[1,8,8,8] depthwise"};
    const int64_t times[] = {0, 127, 128, 150000, 150001, 151000, 46000000};
    for (size_t i = 0; i < XT_LENGTH(times); i++)
        add_sample(store, conv, 4608, (xt_sample){times[i], times[i] / 2, 2100});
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
                      transfer ? "" : shapes[(bits >> 10) % 3]};
        for (uint64_t repeat = 0; repeat <= (bits >> 20 & 7); repeat++) {
            int64_t ns = (int64_t)(test_random(&seed) >> 1 >> test_random(&seed) % 64);
            add_sample(store, key, bits >> 40, (xt_sample){ns, ns / 3, ns / 2});
        }
        exectime_op op = test_op(key.series.name, 0);
        if (i % 50 == 0)
            assert_ok(exectime_store_mark_unsupported(store, key.series.backend, &op));
    }
}

static bool same_entry(const xt_entry *a, const xt_entry *b)
{
    if (!a || !b)
        return a == b;
    const xt_stats *x = &a->stats;
    const xt_stats *y = &b->stats;
    bool same = a->size == b->size && strcmp(a->shape, b->shape) == 0 && a->work == b->work &&
                x->count == y->count && x->total_ns == y->total_ns && x->self_ns == y->self_ns &&
                x->host_ns == y->host_ns && x->min_ns == y->min_ns && x->max_ns == y->max_ns &&
                x->times.length == y->times.length;
    for (size_t i = 0; same && i < x->times.length; i++)
        same = x->times.buckets[i].index == y->times.buckets[i].index &&
               x->times.buckets[i].count == y->times.buckets[i].count;
    return same;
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
    free(rows[0]);
    free(rows[1]);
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
