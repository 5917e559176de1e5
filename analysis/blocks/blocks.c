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

/* NULL without memory. */
static xt_block *find_or_add(xt_blocks *blocks, xt_block *parent, const char *label, size_t length)
{
    size_t start = parent ? parent->length : 0;
    size_t place = parent ? parent->index + 1 : 0;
    size_t part_length = length - start < XT_MAX_NAME_BYTES ? length - start : XT_MAX_NAME_BYTES;
    char key[sizeof place + XT_MAX_NAME_BYTES];
    memcpy(mempcpy(key, &place, sizeof place), label + start, part_length);
    size_t key_length = sizeof place + part_length;

    xt_block *block;
    HASH_FIND(hh, blocks->first, key, key_length, block);
    if (block || !(block = xt_arena_array(&blocks->arena, 1, sizeof *block + key_length)))
        return block;
    *block = (xt_block){.parent = parent, .label = label, .length = length, .index = blocks->count};
    const void *kept = memcpy(block + 1, key, key_length);
    HASH_ADD_KEYPTR(hh, blocks->first, kept, key_length, block);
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
        end = part_end(label, separator, end, ++number);
        if (!(*block = find_or_add(blocks, *block, label, end)))
            return xt_no_memory();
        (*block)->weight += weight;
    } while (label[end] && number != depth);
    blocks->weight += weight;
    return NULL;
}

const xt_block *xt_main_block(const xt_blocks *blocks, const xt_block *inner)
{
    const xt_block *found = inner;
    for (const xt_block *block = inner->parent; block; block = block->parent) {
        char last = block->label[block->length - 1];
        double most = last >= '0' && last <= '9' ? MOST_SHARE_IF_NUMBERED : MOST_SHARE;
        if (block->weight <= most * blocks->weight)
            found = block;
    }
    return found;
}

const char *xt_block_part(const xt_block *block, size_t *length)
{
    size_t start = block->parent ? block->parent->length : 0;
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
