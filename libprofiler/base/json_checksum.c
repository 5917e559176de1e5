#include "libprofiler/base/json_checksum.h"

#define FNV_START UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)
#define END_OF_STRING 0xff /* not in UTF-8, so no escape can stand for it */

static uint64_t step(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * FNV_PRIME;
}

/* FNV is too nearly linear for its results to be summed as they are. */
static uint64_t scramble(uint64_t hash)
{
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t close_object(const xt_checksum_level *level, uint64_t last_member)
{
    return step(level->before, level->members + scramble(last_member));
}

static uint64_t step_continuation(uint64_t hash, unsigned bits)
{
    return step(hash, 0x80 | (bits & 0x3f));
}

/* As UTF-8. Each half of a surrogate pair gives two of the four bytes. */
static uint64_t add_code(xt_json_checksum *sum, uint64_t hash, unsigned code)
{
    if (code < 0x80)
        return step(hash, code);
    if (code < 0x800)
        return step_continuation(step(hash, 0xc0 | code >> 6), code);
    if (code >= 0xd800 && code < 0xdc00) {
        sum->high_surrogate = code - 0xd800 + 0x40;
        hash = step(hash, 0xf0 | sum->high_surrogate >> 8);
        return step_continuation(hash, sum->high_surrogate >> 2);
    }
    if (code >= 0xdc00 && code < 0xe000)
        code = sum->high_surrogate << 10 | (code - 0xdc00);
    else
        hash = step(hash, 0xe0 | code >> 12);
    return step_continuation(step_continuation(hash, code >> 6), code);
}

static uint64_t add_escaped(xt_json_checksum *sum, uint64_t hash, unsigned char byte)
{
    static const char controls[UINT8_MAX + 1] = {
        ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};
    if (sum->escape_length++ == 1) {
        sum->code = 0;
        if (byte == 'u')
            return hash;
        sum->escape_length = 0;
        return step(hash, controls[byte] ? (unsigned char)controls[byte] : byte);
    }
    sum->code = sum->code << 4 | ((byte + (byte > '9' ? 9U : 0U)) & 0xf);
    if (sum->escape_length < sizeof "\\u0000" - 1)
        return hash;
    sum->escape_length = 0;
    return add_code(sum, hash, sum->code);
}

static uint64_t add_punctuation(xt_json_checksum *sum, uint64_t hash, unsigned char byte)
{
    xt_checksum_level *level = &sum->levels[sum->depth];
    if (byte == ',' && sum->depth && !level->arrays) {
        level->members += scramble(hash);
        return FNV_START;
    }
    if (byte == '{' && sum->depth + 1 < XT_CHECKSUM_DEPTH) {
        sum->levels[++sum->depth] = (xt_checksum_level){.before = hash};
        return FNV_START;
    }
    if (byte == '}' && sum->depth) {
        sum->depth--;
        return close_object(level, hash);
    }
    level->arrays += byte == '[';
    level->arrays -= byte == ']';
    return step(hash, byte);
}

/* Each of these two returns where its part of the text ends. */
static const unsigned char *add_inside_string(xt_json_checksum *sum, const unsigned char *at,
                                              const unsigned char *end)
{
    uint64_t hash = sum->hash;
    while (at < end && sum->escape_length)
        hash = add_escaped(sum, hash, *at++);
    while (at < end && *at != '"' && *at != '\\')
        hash = step(hash, *at++);
    if (at < end) {
        sum->in_string = *at++ == '\\';
        sum->escape_length = sum->in_string;
        hash = sum->in_string ? hash : step(hash, END_OF_STRING);
    }
    sum->hash = hash;
    return at;
}

static const unsigned char *add_outside_string(xt_json_checksum *sum, const unsigned char *at,
                                               const unsigned char *end)
{
    uint64_t hash = sum->hash;
    while (at < end) {
        unsigned char byte = *at++;
        if (byte <= ' ')
            continue;
        hash = byte == ',' || byte >= '[' ? add_punctuation(sum, hash, byte) : step(hash, byte);
        if (byte == '"') {
            sum->in_string = true;
            break;
        }
    }
    sum->hash = hash;
    return at;
}

void xt_json_checksum_start(xt_json_checksum *sum)
{
    *sum = (xt_json_checksum){.hash = FNV_START};
}

void xt_json_checksum_add(xt_json_checksum *sum, const char *text, size_t length)
{
    const unsigned char *at = (const unsigned char *)text;
    for (const unsigned char *end = at + length; at < end;)
        at = sum->in_string ? add_inside_string(sum, at, end) : add_outside_string(sum, at, end);
}

uint64_t xt_json_checksum_value(const xt_json_checksum *sum)
{
    uint64_t hash = sum->hash;
    for (size_t depth = sum->depth; depth; depth--)
        hash = close_object(&sum->levels[depth], hash);
    return hash;
}
