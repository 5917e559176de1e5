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

static exectime_status *take(xt_incoming_file *incoming, exectime_store *target)
{
    xt_file_reading *reading = &incoming->reading;
    XT_TRY(xt_file_reading_open(reading, incoming->result.path));
    XT_TRY(xt_file_reading_read(reading));
    XT_TRY(xt_list_sources(reading, &incoming->sources));
    if (reading->means.backend)
        return NULL;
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
    incoming->result.added_setting = reading->added_setting[0] ? reading->added_setting : NULL;
    return NULL;
}

exectime_status *xt_incoming_file_read(xt_incoming_file *incoming, const char *path,
                                       const exectime_import_options *options,
                                       exectime_store *target)
{
    incoming->result = (exectime_import_result){sizeof incoming->result, .path = path};
    incoming->reading = (xt_file_reading){
        .options = options,
        .lock_timeout_ns = target->file ? target->file->lock_timeout_ns : XT_LOCK_TIMEOUT_NS,
    };
    exectime_status *status = take(incoming, target);
    xt_file_close(&incoming->reading.file);
    xt_contents_release(&incoming->reading.contents);
    incoming->reading.contents = (xt_contents){0};
    return status;
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* Of several profiles, a companion's is the one whose path begins most like its own. */
static exectime_status *join(xt_incoming_file *companion, xt_incoming_file *files, size_t count)
{
    xt_means *means = &companion->reading.means;
    xt_incoming_file *best = NULL;
    size_t best_length = 0;
    bool is_tied = false;
    for (xt_incoming_file *each = files; each < files + count; each++) {
        const xt_means *other = &each->reading.means;
        const size_t length = common_length(each->result.path, companion->result.path);
        if (!other->backend || other->needs || strcmp(other->backend, means->backend) != 0 ||
            length < best_length)
            continue;
        is_tied = best && length == best_length;
        best = each;
        best_length = length;
    }
    if (!best)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "it has no times of layers: import it together with %s", means->needs);
    if (is_tied)
        return xt_error(EXECTIME_ERROR_AMBIGUOUS,
                        "it could belong to several profiles: import them one at a time");
    companion->result.joined = best->result.path;
    return xt_means_join(&best->reading.means, means);
}

static exectime_status *take_means(xt_incoming_file *incoming)
{
    xt_file_reading *reading = &incoming->reading;
    if (reading->options->model || reading->options->warmup_runs)
        xt_warn(reading, "it holds only means, so neither a model nor a warm-up applies to it");
    reading->host_backend = reading->means.backend;
    XT_TRY(xt_means_to_table(&reading->means, &reading->contents.table, &reading->model_hash));
    XT_TRY(xt_add_named(reading, &incoming->table));
    count_contents(&incoming->table, &incoming->result);
    return NULL;
}

exectime_status *xt_incoming_files_complete(xt_incoming_file *files, size_t count)
{
    for (xt_incoming_file *each = files; each < files + count; each++)
        if (each->reading.means.backend && each->reading.means.needs)
            XT_TRY(xt_error_within(join(each, files, count), "%s", each->result.path));
    for (xt_incoming_file *each = files; each < files + count; each++)
        if (each->reading.means.backend && !each->reading.means.needs)
            XT_TRY(xt_error_within(take_means(each), "%s", each->result.path));
    return NULL;
}

void xt_incoming_file_release(xt_incoming_file *incoming)
{
    xt_file_reading_release(&incoming->reading);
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
