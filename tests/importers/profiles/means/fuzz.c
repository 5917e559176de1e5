/* Whatever is read as a profile of means must give statistics that add up. Each input is also
 * imported beside a whole profile of each kind, as a companion would be. */
#include "tests/support/fuzz.h"
#include "store/store.h"

#include <exectime/import.h>

static void import(const char *const *paths, size_t count)
{
    exectime_store *store;
    if (!succeeded(exectime_store_open(NULL, NULL, &store)))
        abort();
    exectime_status_free(exectime_store_import(store, paths, count, NULL));
    for (const xt_workload *each = store->table.workloads; each; each = each->hh.next) {
        if (each->latency.count && xt_stats_check(&each->latency))
            abort();
        for (const xt_layer *layer = each->layers; layer; layer = layer->hh.next)
            if (xt_stats_check(&layer->stats.times))
                abort();
    }
    exectime_store_free(store);
}

static const char *input;

static void import_beside(const char *profile)
{
    import((const char *[]){profile, input}, 2);
}

static void read_file(const char *path)
{
    static const char *const profiles[] = {
        "[{\"name\": \"conv + relu\", \"averageMs\": 1}]",
        "<layers><layer type=\"Add\"><data execTimeMcs=\"1\"/></layer></layers>",
    };
    import(&path, 1);
    input = path;
    for (size_t i = 0; i < sizeof profiles / sizeof *profiles; i++)
        fuzz_as_file((const uint8_t *)profiles[i], strlen(profiles[i]), import_beside);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_as_file(data, size, read_file);
}
