#include "store/estimate/lookup.h"

#include "libprofiler/base/error.h"
#include "store/device_choice.h"

/* A registered device falls back on the one with no name. */
static xt_series *find_from(const xt_table *table, xt_series_key key,
                            const xt_device_choice *source)
{
    xt_series *series = xt_table_find(table, &key);
    if (series || !source->registered)
        return series;
    key.device = "";
    return xt_table_find(table, &key);
}

static exectime_status *find_op(exectime_store *store, const char *backend, const exectime_op *op,
                                xt_series **series)
{
    xt_device_choice place;
    XT_TRY(xt_choose_device_to_query(store, backend, &place));
    *series = find_from(&store->table, xt_op_series_key(&place, op), &place);
    return NULL;
}

/* The backend, the op and its quantization, copied and hashed in one pass. */
typedef struct question {
    size_t length;
    unsigned hash;
    char bytes[256];
} question;

static inline bool append(question *asked, const char *text)
{
    size_t length = asked->length;
    unsigned hash = asked->hash;
    do {
        if (length == sizeof asked->bytes)
            return false;
        hash = hash * 33 + (unsigned char)(asked->bytes[length++] = *text);
    } while (*text++);
    asked->length = length;
    asked->hash = hash;
    return true;
}

static xt_remembered *remember(exectime_store *store, const question *asked)
{
    xt_remembered *known = calloc(1, sizeof *known + asked->length);
    if (!known)
        return NULL;
    memcpy(known->question, asked->bytes, asked->length);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, store->remembered, known->question, asked->length, asked->hash,
                                known);
    return XT_HASH_KEEP(known);
}

exectime_status *xt_lookup_op(exectime_store *store, const char *backend, const exectime_op *op,
                              xt_series **series)
{
    question asked;
    asked.length = 1;
    asked.hash = op->quantized;
    asked.bytes[0] = (char)op->quantized;
    if (!append(&asked, backend) || !append(&asked, op->name))
        return find_op(store, backend, op, series);
    xt_remembered *known;
    HASH_FIND_BYHASHVALUE(hh, store->remembered, asked.bytes, asked.length, asked.hash, known);
    uint_fast64_t store_changes = atomic_load(&store->changes);
    if (known && known->store_changes == store_changes) {
        *series = known->series;
        return NULL;
    }
    XT_TRY(find_op(store, backend, op, series));
    if (!known && *series)
        known = remember(store, &asked);
    if (known) {
        known->store_changes = store_changes;
        known->series = *series;
    }
    return NULL;
}

static xt_series *first_op_on(const xt_table *table, const char *id, const char *device)
{
    xt_series *series = table->series;
    while (series && !(series->entries && xt_series_is_op_on(series, id, device)))
        series = series->hh.next;
    return series;
}

exectime_status *xt_lookup_any_op(exectime_store *store, const char *backend, xt_series **series)
{
    xt_device_choice place;
    XT_TRY(xt_choose_device_to_query(store, backend, &place));
    *series = first_op_on(&store->table, place.id, place.device);
    if (!*series && place.registered)
        *series = first_op_on(&store->table, place.id, "");
    return NULL;
}

exectime_status *xt_lookup_transfer(exectime_store *store, const char *from, const char *to,
                                    bool quantized, xt_series **series)
{
    xt_device_choice source;
    xt_device_choice destination;
    XT_TRY(xt_choose_device_to_query(store, from, &source));
    XT_TRY(xt_choose_device_to_query(store, to, &destination));
    xt_series_key key = xt_transfer_series_key(&source, &destination, quantized);
    *series = find_from(&store->table, key, &source);
    if (!*series && destination.registered) {
        key.to_device = "";
        *series = find_from(&store->table, key, &source);
    }
    return NULL;
}
