#include "importers/incoming_file.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

static xt_checksum checksum_text(uint64_t value)
{
    xt_checksum checksum;
    snprintf(checksum.text, sizeof checksum.text, "%016" PRIx64, value);
    return checksum;
}

static uLong add_text(uLong crc, const char *text)
{
    return crc32_z(crc, (const Bytef *)text, strlen(text) + 1);
}

static uLong series_crc(const xt_series_key *key)
{
    const char *texts[] = {key->backend, key->device,    xt_kind_name(key),
                           key->name,    key->to_device, key->quantized ? "1" : "0"};
    uLong crc = 0;
    for (size_t i = 0; i < XT_LENGTH(texts); i++)
        crc = add_text(crc, texts[i]);
    return crc;
}

static uLong entry_crc(uLong series, const xt_entry *entry)
{
    const xt_stats *stats = &entry->stats;
    uint64_t numbers[] = {htole64(entry->size), htole64(stats->count),
                          htole64((uint64_t)stats->total_ns)};
    return crc32_z(add_text(series, entry->shape), (const Bytef *)numbers, sizeof numbers);
}

/* A sum, so that the order of entries does not matter. Any growth shows in the upper half. */
xt_checksum xt_table_checksum(const xt_table *table)
{
    uint32_t samples = 0;
    uint32_t crcs = 0;
    for (const xt_series *series = table->series; series; series = series->hh.next) {
        uLong crc = series_crc(&series->key);
        crcs += series->unsupported ? (uint32_t)crc : 0;
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next) {
            samples += (uint32_t)entry->stats.count;
            crcs += (uint32_t)entry_crc(crc, entry);
        }
    }
    return checksum_text((uint64_t)samples << 32 | crcs);
}

static exectime_status *list_sources(xt_incoming_file *incoming, const xt_loaded *loaded)
{
    const xt_origin *origin = &loaded->contents.origin;
    xt_checksum checksum =
        origin->id[0] ? xt_table_checksum(&incoming->table) : checksum_text(loaded->checksum);
    /* Without its folders, which would tell whoever gets the store about this machine. */
    char name[XT_MAX_NAME_BYTES + 1];
    snprintf(name, sizeof name, "%s", basename(incoming->path));
    xt_name_repair(name);
    xt_source self = {
        .id = origin->id[0] ? origin->id : checksum.text, .checksum = checksum.text, .name = name};
    XT_TRY(xt_sources_put(&incoming->sources, &self));
    for (const xt_source *source = origin->sources; source; source = source->hh.next)
        if (strcmp(source->id, self.id) != 0)
            XT_TRY(xt_sources_put(&incoming->sources, source));
    return NULL;
}

static exectime_status *copy_naming_device(const xt_table *from, const char *device, xt_table *into)
{
    for (const xt_series *series = from->series; series; series = series->hh.next) {
        xt_series_key key = series->key;
        key.device = key.device[0] ? key.device : device;
        key.to_device = key.to_device[0] || !key.transfer ? key.to_device : device;
        XT_TRY(xt_table_add_series(into, &key, series));
    }
    return NULL;
}

/* The readers of other formats see to the options themselves. */
static exectime_status *apply_options_to_store(xt_incoming_file *incoming,
                                               const xt_read_options *options)
{
    if (options->model || options->backend || options->has_warmup)
        xt_warn(options->warn, options->user,
                "%s: a model, a backend and a warm-up apply to profiles, and this is a store",
                incoming->path);
    if (!options->device)
        return NULL;
    xt_table unnamed = incoming->table;
    incoming->table = (xt_table){0};
    exectime_status *status = copy_naming_device(&unnamed, options->device, &incoming->table);
    xt_table_release(&unnamed);
    return status;
}

static void count_contents(xt_incoming_file *incoming)
{
    incoming->entry_count = incoming->table.entry_count;
    for (const xt_series *series = incoming->table.series; series; series = series->hh.next) {
        incoming->entry_count += !series->entries;
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
            incoming->sample_count = xt_add_count(incoming->sample_count, entry->stats.count);
    }
}

exectime_status *xt_incoming_file_read(xt_incoming_file *incoming, const xt_read_options *options,
                                       int64_t lock_timeout_ns)
{
    xt_loaded loaded = {0};
    exectime_status *status = xt_load(incoming->path, options, lock_timeout_ns, &loaded);
    incoming->table = loaded.contents.table;
    if (!status && loaded.kind == XT_FILE_EMPTY)
        status = xt_error(EXECTIME_ERROR_FORMAT, "%s: the file is empty", incoming->path);
    /* With no samples there is nothing to count twice, and it may come again once it has some. */
    if (!status && incoming->table.entry_count)
        status = list_sources(incoming, &loaded);
    if (!status && loaded.contents.origin.id[0])
        status = apply_options_to_store(incoming, options);
    count_contents(incoming);
    xt_sources_free(&loaded.contents.origin.sources);
    return status;
}

void xt_incoming_file_release(xt_incoming_file *incoming)
{
    xt_table_release(&incoming->table);
    xt_sources_free(&incoming->sources);
}

static exectime_status *advice(void)
{
    return xt_error(EXECTIME_ERROR_CONFLICT,
                    "samples would be counted twice. Import only the newest of such files, into a "
                    "new store; or use --again to add it regardless");
}

static exectime_status *check_overlap(const xt_incoming_file *incoming, const xt_origin *target)
{
    for (const xt_source *source = incoming->sources->hh.next; source; source = source->hh.next) {
        if (strcmp(source->id, target->id) == 0)
            return xt_error_within(
                advice(), "it overlaps this store, which it has imported (as %s)", source->name);
        if (xt_sources_find(target->sources, source->id))
            return xt_error_within(advice(), "it overlaps this store, as both hold %s",
                                   source->name);
    }
    return NULL;
}

static exectime_status *check_is_new(xt_incoming_file *incoming, const xt_origin *target)
{
    const xt_source *self = incoming->sources;
    if (strcmp(self->id, target->id) == 0) {
        if (!incoming->matches_target)
            return xt_error_within(advice(), "it overlaps this store, as one is a copy of the "
                                             "other, and has grown or changed since");
        incoming->skipped = "it is this store, or a copy of it, so its samples are already there";
        return NULL;
    }
    const xt_source *held = xt_sources_find(target->sources, self->id);
    if (!held)
        return check_overlap(incoming, target);
    if (strcmp(held->checksum, self->checksum) != 0)
        return xt_error_within(advice(), "it has grown or changed since it was imported (as %s)",
                               held->name);
    incoming->skipped = "it was already imported";
    return NULL;
}

exectime_status *xt_incoming_file_judge(xt_incoming_file *incoming, bool again, xt_origin *target)
{
    incoming->skipped = NULL;
    if (incoming->sources && !again)
        XT_TRY(xt_error_within(check_is_new(incoming, target), "%s", incoming->path));
    return incoming->skipped ? NULL : xt_sources_merge(&target->sources, incoming->sources);
}
