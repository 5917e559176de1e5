/* A model's identity is the sum of the hashes of its parts, so their order does not matter. Stores
 * keep it, so this must not depend on the machine, or ever change. */
#ifndef XT_MODEL_HASH_H
#define XT_MODEL_HASH_H

#include <stdint.h>
#include <string.h>
#include <zlib.h>

static inline uint64_t xt_hash_part(const char *text)
{
    const uint64_t crc = crc32_z(0, (const Bytef *)text, strlen(text));
    /* CRCs are linear, so sums of them would collide for similar names. */
    return (crc + 1) * (crc * UINT64_C(0x9e3779b97f4a7c15) >> 16 | 1);
}

#endif
