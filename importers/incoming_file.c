#include "importers/incoming_file.h"

#include "importers/importers.h"
#include "importers/onert/onert.h"
#include "importers/reader/naming.h"
#include "store/file/file.h"

#include <inttypes.h>

static void count_contents(const xt_table *table, exectime_import_result *result)
{
    result->entries = table->entry_count;
    for (const xt_series *series = table->series; series; series = series->hh.next) {
        result->entries += !series->entries;
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
            result->samples = xt_add_count(result->samples, entry->stats.count);
    }
    for (const xt_workload *workload = table->workloads; workload; workload = workload->hh.next)
        result->runs = xt_add_count(result->runs, workload->latency.count > workload->timed_runs
                                                      ? workload->latency.count
                                                      : workload->timed_runs);
}

static exectime_status *remove_own_export(xt_incoming_file *incoming, exectime_store *target,
                                          uint64_t *removed)
{
    xt_store_lock(target);
    exectime_status *status = xt_onert_remove_exported(&incoming->table, &target->table, removed);
    xt_store_unlock(target);
    incoming->is_own_export = *removed && !incoming->table.series;
    return status;
}

static exectime_status *take(xt_incoming_file *incoming, xt_file_reading *reading,
                             exectime_store *target)
{
    XT_TRY(xt_file_reading_open(reading, incoming->result.path));
    XT_TRY(xt_file_reading_read(reading));
    XT_TRY(xt_list_sources(reading, &incoming->sources));
    XT_TRY(xt_error_within(xt_add_named(reading, &incoming->table), "%s", reading->file.path));
    uint64_t exported = 0;
    if (reading->file.kind == XT_FILE_ONERT && !reading->options->again)
        XT_TRY(remove_own_export(incoming, target, &exported));
    if (exported && !incoming->is_own_export)
        xt_warn(reading, "left out %" PRIu64 " of its pairs, which are this store's own export",
                exported);
    count_contents(incoming->is_own_export ? &reading->contents.table : &incoming->table,
                   &incoming->result);
    incoming->result.warmup_runs = reading->warmup_runs;
    incoming->result.warmup_samples = reading->warmup_samples;
    stpcpy(incoming->added_setting, reading->added_setting);
    incoming->result.added_setting = reading->added_setting[0] ? incoming->added_setting : NULL;
    return NULL;
}

exectime_status *xt_incoming_file_read(xt_incoming_file *incoming, const char *path,
                                       const exectime_import_options *options,
                                       exectime_store *target)
{
    incoming->result = (exectime_import_result){sizeof incoming->result, .path = path};
    xt_file_reading reading = {
        .options = options,
        .lock_timeout_ns = target->file ? target->file->lock_timeout_ns : XT_LOCK_TIMEOUT_NS,
    };
    exectime_status *status = take(incoming, &reading, target);
    xt_file_reading_release(&reading);
    return status;
}

void xt_incoming_file_release(xt_incoming_file *incoming)
{
    xt_table_release(&incoming->table);
    xt_sources_free(&incoming->sources);
}

exectime_status *xt_incoming_file_judge(xt_incoming_file *incoming, bool again, xt_origin *target)
{
    const char **skipped = &incoming->result.skipped;
    *skipped = NULL;
    if (incoming->sources && !again)
        XT_TRY(xt_error_within(
            xt_check_sources(incoming->sources, incoming->matches_target, target, skipped), "%s",
            incoming->result.path));
    if (!*skipped && incoming->is_own_export)
        *skipped = "it is this store's own export, so its times are already there";
    return *skipped ? NULL : xt_sources_merge(&target->sources, incoming->sources);
}
