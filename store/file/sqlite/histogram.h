/* A histogram as a blob. For each bucket in use, two unsigned LEB128 numbers: how far its least
 * time lies above that of the bucket before it (or above 0), and its count. */
#ifndef XT_SQLITE_HISTOGRAM_H
#define XT_SQLITE_HISTOGRAM_H

#include "store/stats.h"

#define XT_MAX_VARINT_BYTES 9 /* no number is above INT64_MAX */
#define XT_MAX_HISTOGRAM_BYTES (XT_BUCKET_COUNT * 2 * XT_MAX_VARINT_BYTES)

/* Returns the blob's size. */
size_t xt_histogram_encode(const xt_stats *stats, uint8_t blob[XT_MAX_HISTOGRAM_BYTES]);

/* Appends the buckets to `stats`. */
exectime_status *xt_histogram_decode(const uint8_t *blob, size_t size, xt_stats *stats);

#endif
