/* The ExecTime table: entries grouped into series, and workloads. It has no lock, and knows nothing
 * of files. */
#ifndef XT_TABLE_H
#define XT_TABLE_H

#include "libprofiler/base/hash.h"
#include "store/device_index.h"
#include "store/key.h"
#include "store/stats.h"
#include "store/workload.h"

typedef struct xt_entry {
    UT_hash_handle hh;
    xt_stats stats; /* never empty */
    uint64_t work;  /* the largest that was given, so that the order of merges cannot matter */
    uint64_t bytes; /* the same, of exectime_op.bytes */
    uint64_t size;
    char shape[]; /* follows the size directly: the two are the hash key */
} xt_entry;

static inline uint64_t xt_entry_bytes(const xt_entry *entry)
{
    return xt_bytes_moved(entry->size, entry->bytes);
}

/* What was derived from a series' entries. It is told of each addition, once the entry has it. */
typedef struct xt_series_watcher {
    void (*added)(struct xt_series_watcher *self, const xt_entry *entry, const xt_stats *stats);
    void (*free)(struct xt_series_watcher *self);
} xt_series_watcher;

/* One op, or one direction of transfer, on one device, at all sizes. It has entries or a mark. */
typedef struct xt_series {
    UT_hash_handle hh;
    xt_series_key key;
    bool unsupported;
    xt_entry *entries;          /* in the order that they came: follow hh.next */
    xt_series_watcher *watcher; /* may be NULL */
    char packed_key[];
} xt_series;

/* All zero is empty. Read it directly, but change it only through the functions below. */
typedef struct xt_table {
    xt_series *series;
    xt_device_index *backends; /* those that have series, as a source or a destination */
    size_t entry_count;
    xt_workload *workloads; /* changed through store/workload.h */
} xt_table;

void xt_table_release(xt_table *table);

/* These three apply xt_key_check to a key that is new, and change nothing if they fail. A
 * sample is dated now. */
exectime_status *xt_table_add_sample(xt_table *table, const xt_key *key, uint64_t work,
                                     const xt_sample *sample);
exectime_status *xt_table_add_stats(xt_table *table, const xt_key *key, uint64_t work,
                                    const xt_stats *stats);
exectime_status *xt_table_mark_unsupported(xt_table *table, const xt_series_key *key);

/* Adds the entries and the mark of another table's series under `key`, which is checked. Without
 * memory, a part may have been added. */
exectime_status *xt_table_add_series(xt_table *table, const xt_series_key *key,
                                     const xt_series *source);

/* Adds all of `from`, in time linear in `from`. Without memory, a part may have been added. */
exectime_status *xt_table_merge(xt_table *into, const xt_table *from);

/* Adds all of `from` and empties it. Without memory, each entry is in exactly one of the two,
 * and `from` may be left with empty series. */
exectime_status *xt_table_move(xt_table *into, xt_table *from);

static inline bool xt_series_is_op_on(const xt_series *series, const char *id, const char *device)
{
    const xt_series_key *key = &series->key;
    return !key->transfer && strcmp(key->backend, id) == 0 && strcmp(key->device, device) == 0;
}

/* NULL if absent. */
xt_series *xt_table_find(const xt_table *table, const xt_series_key *key);
xt_entry *xt_series_find(const xt_series *series, uint64_t size, const char *shape);

/* Returns how many entries went, counting a mark without entries as one; or for a filter by
 * workload, how many workloads. */
size_t xt_table_remove(xt_table *table, const xt_filter *filter);

#endif
