/* Whatever is read as a trace must give statistics that add up. EXECTIME_FUZZ_MODEL may name a
 * model to match it to as well. */
#include "store/store.h"
#include "tests/support/fuzz.h"

#include <exectime/import.h>

static void read_with(const char *path, const exectime_import_options *options)
{
    exectime_store *store;
    if (!succeeded(exectime_store_open(NULL, NULL, &store)))
        abort();
    exectime_status_free(exectime_store_import(store, &path, 1, options));
    for (const xt_series *series = store->table.series; series; series = series->hh.next)
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
            if (xt_stats_check(&entry->stats))
                abort();
    exectime_store_free(store);
}

static void read_file(const char *path)
{
    read_with(path, NULL);
    read_with(path, &(exectime_import_options){.struct_size = sizeof(exectime_import_options),
                                               .model = getenv("EXECTIME_FUZZ_MODEL"),
                                               .backend = "gpu",
                                               .warmup_runs = 2});
    exectime_graph *graph;
    exectime_status_free(exectime_graph_read_profile(path, NULL, &graph));
    exectime_graph_free(graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_as_file(data, size, read_file);
}
