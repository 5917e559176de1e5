#include "store/file/format/contents.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

void xt_contents_release(xt_contents *contents)
{
    xt_sources_free(&contents->origin.sources);
    xt_table_release(&contents->table);
    contents->origin.id[0] = '\0';
}

exectime_status *xt_origin_set_id(xt_origin *origin, const char *id)
{
    XT_TRY(xt_id_check(id, "the store's id"));
    stpcpy(origin->id, id);
    return NULL;
}

exectime_status *xt_origin_invent_id(xt_origin *origin)
{
    uint64_t bits[2];
    if (TEMP_FAILURE_RETRY(getrandom(bits, sizeof bits, 0)) != sizeof bits)
        return xt_system_error(errno, "cannot make a random id");
    snprintf(origin->id, sizeof origin->id, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return NULL;
}

exectime_status *xt_file_version_check(int64_t version)
{
    if (version > XT_FILE_VERSION)
        return xt_error(EXECTIME_ERROR_VERSION,
                        "the store comes from a newer version of exectime: its format is %" PRId64
                        ", and release " XT_VERSION " knows formats up to %d",
                        version, XT_FILE_VERSION);
    if (version < 1)
        return xt_error(EXECTIME_ERROR_FORMAT, "there is no format version %" PRId64, version);
    return NULL;
}

exectime_status *xt_damaged(exectime_status *cause)
{
    exectime_code code = exectime_status_code(cause);
    if (code != EXECTIME_ERROR_FORMAT && code != EXECTIME_ERROR_ARGUMENT)
        return cause;
    exectime_status *status =
        xt_error(EXECTIME_ERROR_FORMAT, "the store is damaged: %s", exectime_status_message(cause));
    exectime_status_free(cause);
    return status;
}

exectime_status *xt_stats_append_bucket(xt_stats *stats, uint64_t floor_ns, uint64_t count)
{
    uint32_t index = xt_bucket_index((int64_t)(floor_ns & INT64_MAX));
    if ((uint64_t)xt_bucket_floor_ns(index) != floor_ns)
        return xt_error(EXECTIME_ERROR_FORMAT, "no bucket of a histogram begins at %" PRIu64 " ns",
                        floor_ns);
    XT_TRY(xt_histogram_reserve(&stats->times, stats->times.length + 1));
    stats->times.buckets[stats->times.length++] = (xt_bucket){.index = index, .count = count};
    return NULL;
}

exectime_status *xt_table_load_entry(xt_table *table, const xt_key *key, uint64_t work,
                                     const xt_stats *stats)
{
    size_t before = table->entry_count;
    XT_TRY(xt_stats_check(stats));
    XT_TRY(xt_table_add_stats(table, key, work, stats));
    if (table->entry_count == before)
        return xt_error(EXECTIME_ERROR_FORMAT, "an earlier entry has the same key");
    return NULL;
}

const char *xt_kind_name(const xt_series_key *key)
{
    return key->transfer ? "transfer" : "op";
}

exectime_status *xt_kind_parse(const char *name, xt_series_key *key)
{
    key->transfer = strcmp(name, "op") != 0;
    if (strcmp(name, xt_kind_name(key)) != 0)
        return xt_error(EXECTIME_ERROR_FORMAT, "\"kind\" is neither \"op\" nor \"transfer\"");
    return NULL;
}
