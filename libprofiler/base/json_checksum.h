/* A checksum of what JSON text says, whatever its spacing, escapes and order of members. Stores
 * keep these, so it must never change.
 *
 * It is FNV-1a over the text's bytes without white space. A string gives '"', its unescaped UTF-8
 * and 0xff. An object gives one value: the sum of f(f(m) * 0x9e3779b97f4a7c15) over its members,
 * where m is the hash of "name":value and f(x) is x ^ x >> 32. {} has one member of no text. */
#ifndef XT_JSON_CHECKSUM_H
#define XT_JSON_CHECKSUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XT_CHECKSUM_DEPTH 128 /* far more than any reader accepts */

typedef struct xt_checksum_level {
    uint64_t before;  /* the hash of the text before the object */
    uint64_t members; /* the sum for its members so far */
    uint64_t arrays;  /* how many are open within it */
} xt_checksum_level;

typedef struct xt_json_checksum {
    uint64_t hash;
    bool in_string;
    unsigned escape_length; /* bytes seen of an unfinished escape */
    unsigned code;          /* its hexadecimal digits so far */
    unsigned high_surrogate;
    size_t depth;
    xt_checksum_level levels[XT_CHECKSUM_DEPTH]; /* the first is outside all objects */
} xt_json_checksum;

void xt_json_checksum_start(xt_json_checksum *sum);

/* The text may be cut anywhere, and need not be valid. */
void xt_json_checksum_add(xt_json_checksum *sum, const char *text, size_t length);

/* Objects that are still open count as closed. */
uint64_t xt_json_checksum_value(const xt_json_checksum *sum);

#endif
