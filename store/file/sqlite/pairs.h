/* A list of pairs as a blob. Each pair is two unsigned LEB128 numbers: how far its first lies above
 * that of the pair before it (or above 0), and its second. */
#ifndef XT_SQLITE_PAIRS_H
#define XT_SQLITE_PAIRS_H

#include "store/file/format/contents.h"

#define XT_MAX_VARINT_BYTES 9 /* no number is above INT64_MAX */
#define XT_MAX_PAIRS_BYTES (XT_BUCKET_COUNT * 2 * XT_MAX_VARINT_BYTES)

/* Returns the blob's size. */
size_t xt_pairs_encode(const xt_stats *stats, xt_pair_list list, uint8_t blob[XT_MAX_PAIRS_BYTES]);

/* Appends the pairs to `stats`. */
exectime_status *xt_pairs_decode(const uint8_t *blob, size_t size, xt_pair_list list,
                                 xt_stats *stats);

#endif
