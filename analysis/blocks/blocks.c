#include "analysis/blocks/blocks.h"

#include "libprofiler/base/error.h"
#include "libprofiler/model/names.h"

#define MOST_SHARE 0.25
#define MOST_SHARE_IF_NUMBERED 0.9

static const char *separator_of(const char *label)
{
    return strchr(label, '/') ? "/" : ".";
}

/* Where the part of this number ends, which begins at `start` with any separators before it. */
static size_t part_end(const char *label, const char *separator, size_t start, size_t number)
{
    size_t end = start + strspn(label + start, separator);
    end += strcspn(label + end, separator);
    bool last = number >= XT_MAX_LABEL_PARTS || !label[end + strspn(label + end, separator)];
    return last ? end + strlen(label + end) : end;
}

typedef struct block_key {
    char bytes[sizeof(size_t) + XT_MAX_NAME_BYTES];
    size_t length;
} block_key;

static void make_key(const xt_block *parent, const char *part, size_t length, block_key *key)
{
    size_t place = parent ? parent->index + 1 : 0;
    length = length < XT_MAX_NAME_BYTES ? length : XT_MAX_NAME_BYTES;
    memcpy(mempcpy(key->bytes, &place, sizeof place), part, length);
    key->length = sizeof place + length;
}

xt_block *xt_blocks_find(const xt_blocks *blocks, const xt_block *parent, const char *part,
                         size_t length)
{
    block_key key;
    make_key(parent, part, length, &key);
    xt_block *block;
    HASH_FIND(hh, blocks->first, key.bytes, key.length, block);
    return block;
}

xt_block *xt_blocks_add_part(xt_blocks *blocks, xt_block *parent, const char *label, size_t start,
                             size_t end)
{
    xt_block *block = xt_blocks_find(blocks, parent, label + start, end - start);
    if (block)
        return block;
    block_key key;
    make_key(parent, label + start, end - start, &key);
    if (!(block = xt_arena_array(&blocks->arena, 1, sizeof *block + key.length)))
        return NULL;
    *block = (xt_block){
        .parent = parent, .label = label, .start = start, .length = end, .index = blocks->count};
    const void *kept = memcpy(block + 1, key.bytes, key.length);
    HASH_ADD_KEYPTR(hh, blocks->first, kept, key.length, block);
    blocks->count += XT_HASH_ADDED(block);
    return XT_HASH_ADDED(block) ? block : NULL;
}

exectime_status *xt_blocks_add(xt_blocks *blocks, const char *label, size_t depth, double weight,
                               xt_block **block)
{
    const char *separator = separator_of(label);
    size_t end = 0;
    size_t number = 0;
    *block = NULL;
    do {
        size_t start = end;
        end = part_end(label, separator, start, ++number);
        if (!(*block = xt_blocks_add_part(blocks, *block, label, start, end)))
            return xt_no_memory();
        (*block)->weight += weight;
    } while (label[end] && number != depth);
    blocks->weight += weight;
    return NULL;
}

bool xt_names_a_node(const char *part)
{
    return (part[0] >= 'A' && part[0] <= 'Z') || strncmp(part, "node_", 5) == 0;
}

const xt_block *xt_main_block(const xt_blocks *blocks, const xt_block *inner)
{
    const xt_block *found = inner;
    for (const xt_block *block = inner->parent; block; block = block->parent) {
        char last = block->label[block->length - 1];
        double most = last >= '0' && last <= '9' ? MOST_SHARE_IF_NUMBERED : MOST_SHARE;
        bool half_a_name = block->label[block->length] == '_'; /* "layer" of "layer_3" */
        if (block->weight <= most * blocks->weight && !half_a_name)
            found = block;
    }
    return found;
}

const char *xt_block_part(const xt_block *block, size_t *length)
{
    size_t start = block->start;
    size_t skipped = strspn(block->label + start, separator_of(block->label));
    start += start + skipped < block->length ? skipped : 0;
    *length = block->length - start;
    return block->label + start;
}

const char *xt_block_name(xt_blocks *blocks, const xt_block *block)
{
    if (!block->label[block->length])
        return block->label;
    char *name = xt_arena_array(&blocks->arena, block->length + 1, 1);
    return name ? memcpy(name, block->label, block->length) : NULL;
}

void xt_blocks_release(xt_blocks *blocks)
{
    HASH_CLEAR(hh, blocks->first);
    xt_arena_release(&blocks->arena);
    *blocks = (xt_blocks){0};
}
