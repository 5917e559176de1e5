/* What a store tells entries apart by. */
#ifndef XT_KEY_H
#define XT_KEY_H

#include "libprofiler/model/names.h"

#include <exectime/op.h>

/* Everything in a key but the size and shape. No text is NULL. */
typedef struct xt_series_key {
    const char *backend;
    const char *device;
    const char *name;      /* the op, or a transfer's destination backend */
    const char *to_device; /* "" for an op */
    bool transfer;
    bool quantized;
} xt_series_key;

typedef struct xt_key {
    xt_series_key series;
    uint64_t size;     /* at most INT64_MAX */
    const char *shape; /* "" for none */
    uint64_t bytes;    /* as in exectime_op; it comes with the key, and tells no entries apart */
} xt_key;

/* What one call reads and writes; 0 if unknown. */
static inline uint64_t xt_bytes_moved(uint64_t size, uint64_t bytes)
{
    return bytes >= EXECTIME_UNKNOWN_BYTES ? 0 : bytes ? bytes : size;
}

static inline uint64_t xt_key_bytes(const xt_key *key)
{
    return xt_bytes_moved(key->size, key->bytes);
}

/* The texts as one run of bytes, to hash. Returns their number, or 0 if they do not fit. */
size_t xt_pack_texts(const char *const *texts, size_t count, char *packed, size_t size);

/* The rules of libprofiler/model/names.h, the limit on sizes, and the grammar of shapes. */
exectime_status *xt_series_key_check(const xt_series_key *key);
exectime_status *xt_key_check(const xt_key *key);

/* By backend, device, ops before transfers, name, destination device and quantized. */
int xt_series_key_compare(const xt_series_key *a, const xt_series_key *b);

#define XT_PACKED_KEY_SIZE (4 * (XT_MAX_NAME_BYTES + 1) + 1)

/* The key as one run of bytes, to hash or to keep. Returns their number, or 0 if a text is past
 * the limit. The unpacked key's texts point into those bytes. */
size_t xt_series_key_pack(const xt_series_key *key, char packed[XT_PACKED_KEY_SIZE]);
xt_series_key xt_series_key_unpack(const char *packed);

/* Which series to take. NULL matches anything; a backend matches either end of a transfer, and an
 * op matches no transfer. */
typedef struct xt_filter {
    const char *backend; /* "id", for all of its devices, or "id@device" */
    const char *op;
    const char *workload; /* given alone; it matches no series */
} xt_filter;

bool xt_filter_matches(const xt_filter *filter, const xt_series_key *key);

#endif
