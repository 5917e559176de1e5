#include "importers/sources.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/path.h"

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

static uLong add_numbers(uLong crc, uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t numbers[] = {htole64(a), htole64(b), htole64(c)};
    return crc32_z(crc, (const Bytef *)numbers, sizeof numbers);
}

static uint32_t workload_crcs(const xt_workload *workload)
{
    uLong named = add_text(add_text(0, workload->key.name), workload->key.devices);
    uint32_t crcs = (uint32_t)add_numbers(named, workload->timed_runs, workload->latency.count,
                                          (uint64_t)workload->latency.total_ns);
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        const xt_layer_key *key = &layer->key;
        uLong crc = add_text(add_text(named, key->label), key->op);
        crc = add_text(add_text(crc, key->backend), key->device);
        crcs += (uint32_t)add_numbers(crc, 0, layer->stats.times.count,
                                      (uint64_t)layer->stats.times.total_ns);
    }
    return crcs;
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
            crcs += (uint32_t)add_numbers(add_text(crc, entry->shape), entry->size,
                                          entry->stats.count, (uint64_t)entry->stats.total_ns);
        }
    }
    for (const xt_workload *workload = table->workloads; workload; workload = workload->hh.next) {
        samples += (uint32_t)workload->latency.count;
        crcs += workload_crcs(workload);
    }
    return checksum_text((uint64_t)samples << 32 | crcs);
}

/* A profile's source has its beginning after its checksum, so that a part of it is known. */
#define BEGINS_WHOLE "+"
#define BEGINS_PART "<"

exectime_status *xt_list_sources(const xt_file_reading *reading, xt_source **sources)
{
    const xt_table *table = &reading->contents.table;
    const xt_origin *origin = &reading->contents.origin;
    /* With no samples there is nothing to count twice, and it may come again once it has some. */
    if (!table->entry_count && !table->workloads &&
        (!reading->means.backend || reading->means.needs))
        return NULL;
    xt_checksum checksum = origin->id[0]
                               ? xt_table_checksum(table)
                               : checksum_text(xt_input_checksum(reading->file.stream.input));
    char state[2 * sizeof checksum.text];
    snprintf(state, sizeof state, "%s%s%s", checksum.text,
             !reading->beginning   ? ""
             : reading->ends_early ? BEGINS_PART
                                   : BEGINS_WHOLE,
             reading->beginning ? checksum_text(reading->beginning).text : "");
    /* Without its folders, which would tell whoever gets the store about this machine. */
    char name[XT_MAX_NAME_BYTES + 1];
    snprintf(name, sizeof name, "%s", xt_path_name(reading->file.path));
    xt_name_repair(name);
    xt_source self = {
        .id = origin->id[0] ? origin->id : checksum.text, .checksum = state, .name = name};
    XT_TRY(xt_sources_put(sources, &self));
    for (const xt_source *source = origin->sources; source; source = source->hh.next)
        if (strcmp(source->id, self.id) != 0)
            XT_TRY(xt_sources_put(sources, source));
    return NULL;
}

static exectime_status *advice(void)
{
    return xt_error(EXECTIME_ERROR_CONFLICT,
                    "samples would be counted twice. Import only the newest of such files, into a "
                    "new store; or use --again to add it regardless");
}

static const char *beginning_of(const xt_source *source)
{
    return source->checksum + strcspn(source->checksum, BEGINS_WHOLE BEGINS_PART);
}

/* Of `others`, one that begins like a part among `sources`; that part is `*part`. */
static const xt_source *find_longer(const xt_source *sources, const xt_source *others,
                                    const xt_source **part)
{
    for (*part = sources; *part; *part = (*part)->hh.next) {
        const char *beginning = beginning_of(*part);
        for (const xt_source *other = others; other && beginning[0] == BEGINS_PART[0];
             other = other->hh.next)
            if (beginning_of(other)[0] && strcmp(beginning_of(other) + 1, beginning + 1) == 0)
                return other;
    }
    return NULL;
}

static exectime_status *check_overlap(const xt_source *sources, const xt_origin *target)
{
    for (const xt_source *source = sources->hh.next; source; source = source->hh.next) {
        if (strcmp(source->id, target->id) == 0)
            return xt_error_within(
                advice(), "it overlaps this store, which it has imported (as %s)", source->name);
        if (xt_sources_find(target->sources, source->id))
            return xt_error_within(advice(), "it overlaps this store, as both hold %s",
                                   source->name);
    }
    const xt_source *part;
    const xt_source *longer = find_longer(target->sources, sources, &part);
    if (longer)
        return xt_error_within(advice(), "%s has grown since a part of it was imported (as %s)",
                               longer == sources ? "it" : longer->name, part->name);
    longer = find_longer(sources, target->sources, &part);
    if (longer)
        return xt_error_within(advice(), "%s is a part of a profile that was imported (as %s)",
                               part == sources ? "it" : part->name, longer->name);
    return NULL;
}

exectime_status *xt_check_sources(const xt_source *sources, bool matches_target,
                                  const xt_origin *target, const char **skipped)
{
    if (strcmp(sources->id, target->id) == 0) {
        if (!matches_target)
            return xt_error_within(advice(), "it overlaps this store, as one is a copy of the "
                                             "other, and has grown or changed since");
        *skipped = "it is this store, or a copy of it, so its samples are already there";
        return NULL;
    }
    const xt_source *held = xt_sources_find(target->sources, sources->id);
    if (!held)
        return check_overlap(sources, target);
    /* The first release kept no beginnings. */
    if (strncmp(held->checksum, sources->checksum, sizeof(xt_checksum) - 1) != 0)
        return xt_error_within(advice(), "it has grown or changed since it was imported (as %s)",
                               held->name);
    *skipped = "it was already imported";
    return NULL;
}
