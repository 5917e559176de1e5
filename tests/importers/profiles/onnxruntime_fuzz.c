/* Whatever is read as a profile must give statistics that add up. EXECTIME_FUZZ_MODEL may name a
 * model to match it to as well. */
#include "importers/onnxruntime/profile.h"
#include "tests/support/fuzz.h"

static void read_with(const char *path, const xt_read_options *options)
{
    xt_json_stream stream;
    xt_table table = {0};
    exectime_status *status = xt_json_open(path, options, &stream);
    if (!status)
        status = xt_onnxruntime_read(&stream, options, &table);
    if (!status && !table.entry_count)
        abort();
    for (const xt_series *series = table.series; series; series = series->hh.next)
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
            if (xt_stats_check(&entry->stats))
                abort();
    exectime_status_free(status);
    xt_table_release(&table);
    xt_json_close(&stream);
}

static void read_file(const char *path)
{
    read_with(path, &(xt_read_options){0});
    read_with(path, &(xt_read_options){.model = getenv("EXECTIME_FUZZ_MODEL"),
                                       .backend = "gpu",
                                       .has_warmup = true,
                                       .warmup_runs = 2});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_as_file(data, size, read_file);
}
