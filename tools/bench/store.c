/* SQLite stores at scale: opening, saving a few changes, and merging a fleet. Wall time, with the
 * files in the page cache and every save synced to the disk. */
#include "tools/bench/bench.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <exectime/import.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ENTRIES_PER_DEVICE = 100, SAMPLES_PER_ENTRY = 20 };

/* Entries have the shapes of convolutions, and times that spread over about a dozen buckets. */
static exectime_status *record_entry(exectime_store *store, size_t number, size_t samples)
{
    static const char *const names[] = {"Conv", "FusedConv", "QLinearConv", "ConvTranspose"};
    size_t own = number % ENTRIES_PER_DEVICE;
    int64_t channels = 8 + (int64_t)own;
    const int64_t image[] = {1, channels, 56, 56};
    const int64_t weights[] = {channels, channels, 3, 3};
    const exectime_tensor inputs[] = {{"float", image, 4}, {"float", weights, 4}};
    exectime_op op = {.struct_size = sizeof op,
                      .name = names[own % XT_LENGTH(names)],
                      .inputs = inputs,
                      .input_count = XT_LENGTH(inputs),
                      .outputs = inputs,
                      .output_count = 1};
    char backend[64];
    snprintf(backend, sizeof backend, "cpu@phone %zu", number / ENTRIES_PER_DEVICE);
    for (size_t i = 0; i < samples; i++)
        XT_TRY(exectime_store_record(store, backend, &op, channels * (10000 + 100 * (int64_t)i)));
    return NULL;
}

static exectime_status *write_store(const char *path, size_t first_entry, size_t entry_count)
{
    exectime_store *store;
    XT_TRY(exectime_store_open(path, NULL, &store));
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < entry_count; i++)
        status = record_entry(store, first_entry + i, SAMPLES_PER_ENTRY);
    if (!status)
        status = exectime_store_save(store);
    exectime_store_free(store);
    return status;
}

static double milliseconds_since(int64_t start_ns)
{
    return (double)(xt_now_ns() - start_ns) / (double)XT_MILLISECOND;
}

typedef struct large_store {
    char path[PATH_MAX];
    exectime_store *store;
} large_store;

static exectime_status *time_open(void *user, double *cost)
{
    large_store *self = user;
    exectime_store_free(self->store);
    int64_t start_ns = xt_now_ns();
    exectime_status *status = exectime_store_open(self->path, NULL, &self->store);
    *cost = milliseconds_since(start_ns);
    return status;
}

/* A process changes the entries of its own device. */
static exectime_status *time_save(void *user, double *cost)
{
    const large_store *self = user;
    for (size_t i = 0; i < ENTRIES_PER_DEVICE; i++)
        XT_TRY(record_entry(self->store, i, 1));
    int64_t start_ns = xt_now_ns();
    exectime_status *status = exectime_store_save(self->store);
    *cost = milliseconds_since(start_ns);
    return status;
}

static exectime_status *measure_opening_and_saving(bench *results)
{
    large_store large = {0};
    bench_case open = {"sqlite_open_100k_entries_ms", time_open, &large, 0};
    bench_case save = {"sqlite_save_100_of_100k_ms", time_save, &large, 0};
    snprintf(large.path, sizeof large.path, "%s/large.db", results->folder);
    XT_TRY(write_store(large.path, 0, results->quick ? ENTRIES_PER_DEVICE : 100000));
    exectime_status *status = bench_interleave(results, &open, 1, 3);
    if (!status)
        status = bench_interleave(results, &save, 1, 21);
    exectime_store_free(large.store);
    return status;
}

typedef struct fleet {
    char **paths;
    size_t device_count;
    const char *merged_path;
} fleet;

static exectime_status *time_merge(void *user, double *cost)
{
    const fleet *self = user;
    unlink(self->merged_path);
    int64_t start_ns = xt_now_ns();
    exectime_store *store;
    XT_TRY(exectime_store_open(self->merged_path, NULL, &store));
    exectime_status *status =
        exectime_store_import(store, (const char *const *)self->paths, self->device_count, NULL);
    *cost = milliseconds_since(start_ns);
    exectime_store_free(store);
    return status;
}

static exectime_status *write_fleet(const fleet *self, const char *folder)
{
    for (size_t i = 0; i < self->device_count; i++) {
        char *path;
        if (asprintf(&path, "%s/device-%zu.db", folder, i) < 0)
            return xt_no_memory();
        self->paths[i] = path;
        XT_TRY(write_store(path, i * ENTRIES_PER_DEVICE, ENTRIES_PER_DEVICE));
    }
    return NULL;
}

static exectime_status *measure_merging(bench *results)
{
    char merged_path[PATH_MAX];
    snprintf(merged_path, sizeof merged_path, "%s/fleet.db", results->folder);
    char *paths[1000] = {0};
    fleet all = {paths, results->quick ? 2 : XT_LENGTH(paths), merged_path};
    bench_case merge = {"merge_1k_devices_ms", time_merge, &all, 0};
    exectime_status *status = write_fleet(&all, results->folder);
    if (!status)
        status = bench_interleave(results, &merge, 1, 1);
    for (size_t i = 0; i < all.device_count; i++)
        free(paths[i]);
    return status;
}

exectime_status *bench_store(bench *results)
{
    XT_TRY(measure_opening_and_saving(results));
    return measure_merging(results);
}
