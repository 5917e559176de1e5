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

enum { ENTRIES_PER_DEVICE = 100, SAMPLES_PER_ENTRY = 20, CHANGED_ENTRIES = 100 };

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

typedef struct sized_store {
    size_t entry_count;
    char path[PATH_MAX];
    exectime_store *store;
} sized_store;

static exectime_status *time_open(void *user, double *cost)
{
    sized_store *self = user;
    exectime_store_free(self->store);
    int64_t start_ns = xt_now_ns();
    exectime_status *status = exectime_store_open(self->path, NULL, &self->store);
    *cost = milliseconds_since(start_ns);
    return status;
}

static exectime_status *time_save(const sized_store *self, size_t stride, double *cost)
{
    for (size_t i = 0; i < CHANGED_ENTRIES; i++)
        XT_TRY(record_entry(self->store, i * stride, 1));
    int64_t start_ns = xt_now_ns();
    exectime_status *status = exectime_store_save(self->store);
    *cost = milliseconds_since(start_ns);
    return status;
}

/* What a process changes: the entries of its own device. */
static exectime_status *time_save_of_one_device(void *user, double *cost)
{
    return time_save(user, 1, cost);
}

/* The worst case: in a large store, each entry is on a page of its own. */
static exectime_status *time_scattered_save(void *user, double *cost)
{
    const sized_store *self = user;
    return time_save(self, self->entry_count / CHANGED_ENTRIES, cost);
}

static exectime_status *time_stores(bench *results, sized_store stores[3], size_t count)
{
    bench_case opens[] = {
        {"sqlite_open_1k_entries_ms", time_open, &stores[0], 0},
        {"sqlite_open_100k_entries_ms", time_open, &stores[1], 0},
        {"sqlite_open_1m_entries_ms", time_open, &stores[2], 0},
    };
    bench_case saves[] = {
        {"sqlite_save_100_of_1k_ms", time_save_of_one_device, &stores[0], 0},
        {"sqlite_save_100_scattered_of_1k_ms", time_scattered_save, &stores[0], 0},
        {"sqlite_save_100_of_100k_ms", time_save_of_one_device, &stores[1], 0},
        {"sqlite_save_100_scattered_of_100k_ms", time_scattered_save, &stores[1], 0},
        {"sqlite_save_100_of_1m_ms", time_save_of_one_device, &stores[2], 0},
        {"sqlite_save_100_scattered_of_1m_ms", time_scattered_save, &stores[2], 0},
    };
    XT_TRY(bench_interleave(results, opens, count, 3));
    return bench_interleave(results, saves, 2 * count, 21);
}

static exectime_status *measure_opening_and_saving(bench *results)
{
    const size_t sizes[] = {1000, 100000, 1000000};
    const size_t count = XT_LENGTH(sizes) - !results->large;
    sized_store stores[XT_LENGTH(sizes)] = {{0}};
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < count; i++) {
        stores[i].entry_count = results->quick ? CHANGED_ENTRIES : sizes[i];
        snprintf(stores[i].path, PATH_MAX, "%s/store-%zu.db", results->folder, i);
        status = write_store(stores[i].path, 0, stores[i].entry_count);
    }
    if (!status)
        status = time_stores(results, stores, count);
    for (size_t i = 0; i < count; i++)
        exectime_store_free(stores[i].store);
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
    size_t usual_count = results->quick ? 2 : 1000;
    size_t device_count = results->large ? 10 * usual_count : usual_count;
    fleet large = {calloc(device_count, sizeof(char *)), device_count, merged_path};
    fleet small = {large.paths, usual_count, merged_path};
    if (!large.paths)
        return xt_no_memory();
    bench_case merges[] = {{"merge_1k_devices_ms", time_merge, &small, 0},
                           {"merge_10k_devices_ms", time_merge, &large, 0}};
    exectime_status *status = write_fleet(&large, results->folder);
    if (!status)
        status = bench_interleave(results, merges, XT_LENGTH(merges) - !results->large, 1);
    for (size_t i = 0; i < device_count; i++)
        free(large.paths[i]);
    free(large.paths);
    return status;
}

exectime_status *bench_store(bench *results)
{
    XT_TRY(measure_opening_and_saving(results));
    return measure_merging(results);
}
