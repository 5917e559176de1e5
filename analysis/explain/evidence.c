#include "analysis/explain/evidence.h"

#include "analysis/shared/typical.h"
#include "libprofiler/base/error.h"
#include "store/conditions.h"

#include <math.h>

typedef struct call_key {
    char bytes[2 * sizeof(uint64_t) + XT_PACKED_KEY_SIZE];
    size_t length;
} call_key;

static void make_key(const xt_layer_key *where, uint64_t work, uint64_t other, call_key *key)
{
    const uint64_t numbers[] = {work, other};
    const char *texts[] = {where->op, where->backend, where->device};
    char *rest = mempcpy(key->bytes, numbers, sizeof numbers);
    key->length = sizeof numbers + xt_pack_texts(texts, 3, rest, XT_PACKED_KEY_SIZE);
}

static xt_known_call *find(const xt_known_call *calls, const call_key *key)
{
    xt_known_call *found;
    HASH_FIND(hh, calls, key->bytes, key->length, found);
    return found;
}

/* Of calls with one key, the slowest is kept: any finding then holds for the others too. */
static exectime_status *keep(xt_known_call **calls, const call_key *key, const xt_known_call *call,
                             xt_arena *arena)
{
    xt_known_call *kept = find(*calls, key);
    if (!kept) {
        if (!(kept = xt_arena_array(arena, 1, sizeof *kept + key->length)))
            return xt_no_memory();
        kept->index = HASH_COUNT(*calls);
        const char *own = memcpy(kept->key, key->bytes, key->length);
        HASH_ADD_KEYPTR(hh, *calls, own, key->length, kept);
        if (!XT_HASH_ADDED(kept))
            return xt_no_memory();
    }
    double count = (double)call->entry->stats.count;
    kept->count += count;
    kept->mean_ns += (call->ns - kept->mean_ns) * count / kept->count;
    if (kept->entry && kept->ns >= call->ns)
        return NULL;
    kept->series = call->series;
    kept->entry = call->entry;
    kept->kind = call->kind;
    kept->quantized = call->quantized;
    kept->ns = call->ns;
    return NULL;
}

static exectime_status *add_series(const xt_series *series, xt_known_calls *calls)
{
    const xt_series_key *of = &series->key;
    xt_known_call call = {.series = of,
                          .kind = xt_op_kind_of(of->name),
                          .quantized = of->quantized || xt_is_quantized_name(of->name)};
    for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next) {
        call.entry = entry;
        call.ns = (double)xt_stats_percentile(&entry->stats, XT_QUIET_RUN);
        xt_layer_key where = {"", of->name, of->backend, of->device};
        call_key key;
        make_key(&where, entry->work, xt_entry_bytes(entry), &key);
        XT_TRY(keep(&calls->by_op, &key, &call, &calls->arena));
        if (!xt_is_product(call.kind) || call.quantized || !entry->work)
            continue;
        where.op = "";
        make_key(&where, entry->work, call.kind, &key);
        XT_TRY(keep(&calls->in_float, &key, &call, &calls->arena));
    }
    return NULL;
}

exectime_status *xt_known_calls_of(const xt_table *table, xt_known_calls *calls)
{
    *calls = (xt_known_calls){0};
    for (const xt_series *series = table->series; series; series = series->hh.next)
        if (!series->key.transfer)
            XT_TRY(add_series(series, calls));
    return NULL;
}

void xt_known_calls_release(xt_known_calls *calls)
{
    HASH_CLEAR(hh, calls->by_op);
    HASH_CLEAR(hh, calls->in_float);
    xt_arena_release(&calls->arena);
}

static xt_suspect describe(const xt_evidence *evidence, const xt_stalls *stalls,
                           const xt_layer *layer)
{
    uint64_t count = layer->stats.times.count;
    xt_suspect one = {.layer = layer,
                      .kind = xt_op_kind_of(layer->key.op),
                      .is_copy = strcmp(layer->key.op, XT_TRANSFER_OP) == 0,
                      .on_accelerator = xt_is_accelerator(layer->key.backend),
                      .ns = xt_quiet_self_ns(evidence->workload, stalls, layer),
                      .calls = xt_layer_per_run(evidence->workload, layer).calls};
    xt_layer_key where = layer->key;
    call_key key;
    make_key(&where, layer->stats.work / count, layer->stats.bytes / count, &key);
    one.own = find(evidence->known->by_op, &key);
    one.quantized = one.own ? one.own->quantized : xt_is_quantized_name(where.op);
    if (one.quantized && xt_is_product(one.kind)) {
        where.op = "";
        make_key(&where, layer->stats.work / count, one.kind, &key);
        one.in_float = find(evidence->known->in_float, &key);
    }
    return one;
}

exectime_status *xt_evidence_of(const xt_workload *workload, const xt_known_calls *known,
                                xt_arena *arena, xt_evidence *evidence)
{
    *evidence = (xt_evidence){.workload = workload, .known = known, .arena = arena};
    if (!XT_ARENA_NEW(arena, evidence->layers, HASH_COUNT(workload->layers)))
        return xt_no_memory();
    xt_stalls stalls = xt_stalls_of(workload);
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        evidence->layers[evidence->count] = describe(evidence, &stalls, layer);
        evidence->ops_ns += evidence->layers[evidence->count++].ns;
    }
    const xt_stats *unwaited = xt_workload_values(workload, XT_UNWAITED_LATENCY);
    const xt_stats *latency = unwaited->count ? unwaited : xt_workload_latency(workload);
    evidence->latency_ns = (double)xt_stats_percentile(latency, XT_QUIET_RUN);
    if (!unwaited->count && latency->count)
        evidence->latency_ns =
            fmin(evidence->latency_ns,
                 (double)latency->total_ns / (double)latency->count / stalls.factor);
    return NULL;
}
