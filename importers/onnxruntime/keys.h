/* The key of each node that ran, worked out once for each different event. */
#ifndef XT_ORT_KEYS_H
#define XT_ORT_KEYS_H

#include "importers/onnxruntime/matcher.h"
#include "libprofiler/base/hash.h"
#include "store/table.h"

/* Its backends are providers, and its devices have no name. */
typedef struct xt_ort_key {
    UT_hash_handle hh;
    xt_key key;
    uint64_t work;
    char label[XT_MAX_NAME_BYTES + 1];
    bool has_subgraphs;
    xt_stats batch;              /* samples on their way to the table, which spares a lookup each */
    struct xt_ort_key *follower; /* what ran next last time, and so most likely will again */
    char signature[];            /* begins with the op and the provider */
} xt_ort_key;

/* Set the first two, which stay the caller's, and leave the rest zero. */
typedef struct xt_ort_keys {
    xt_ort_matcher *matcher; /* may be NULL */
    xt_table *table;         /* where batches go */
    xt_ort_key *last;
    xt_ort_key *known;
    char *signature;
    size_t signature_capacity;
} xt_ort_keys;

/* The key is valid until the next call. */
exectime_status *xt_ort_keys_find(xt_ort_keys *keys, const xt_ort_node *ran, xt_ort_key **key);

/* Moves every batch to the table, and forgets the keys. */
exectime_status *xt_ort_keys_flush(xt_ort_keys *keys);
void xt_ort_keys_release(xt_ort_keys *keys);

#endif
