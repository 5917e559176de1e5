#include "analysis/predict/parts.h"

#include "analysis/blocks/blocks.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

#include <stdlib.h>
#include <string.h>

#define RANGE_IN_DEVIATIONS 2.56 /* the width of a normal distribution's middle 80% */

typedef struct member {
    const char *name;
    size_t length;
    const exectime_predicted_node *node;
    xt_block *leaf;
} member;

static int compare_names(const void *left, const void *right)
{
    const member *a = left;
    const member *b = right;
    int order = memcmp(a->name, b->name, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static int compare_times(const void *left, const void *right)
{
    const exectime_predicted_part *a = &((const xt_part *)left)->part;
    const exectime_predicted_part *b = &((const xt_part *)right)->part;
    return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns) : strcmp(a->name, b->name);
}

static exectime_status *add_up(xt_arena *arena, member *members, size_t count, xt_parts *parts)
{
    qsort(members, count, sizeof *members, compare_names);
    size_t names = 0;
    for (size_t i = 0; i < count; i++)
        names += !i || compare_names(&members[i - 1], &members[i]);
    parts->count = 0;
    if (!XT_ARENA_NEW(arena, parts->items, names))
        return xt_no_memory();
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_names(&members[i - 1], &members[i])) {
            char *name;
            if (!XT_ARENA_NEW(arena, name, members[i].length + 1))
                return xt_no_memory();
            parts->items[parts->count++].part = EXECTIME_STRUCT(
                exectime_predicted_part, .name = memcpy(name, members[i].name, members[i].length));
        }
        xt_part *sum = &parts->items[parts->count - 1];
        const exectime_predicted_node *node = members[i].node;
        sum->part.nodes++;
        sum->part.ns = xt_add_ns(sum->part.ns, node->ns);
        sum->deviation_ns += (double)(node->high_ns - node->low_ns) / RANGE_IN_DEVIATIONS;
    }
    qsort(parts->items, parts->count, sizeof *parts->items, compare_times);
    return NULL;
}

exectime_status *xt_parts_by_op(xt_arena *arena, const exectime_predicted_node *nodes, size_t count,
                                xt_parts *parts)
{
    member *members = calloc(count + 1, sizeof *members);
    if (!members)
        return xt_no_memory();
    for (size_t i = 0; i < count; i++)
        members[i] = (member){nodes[i].op, strlen(nodes[i].op), &nodes[i], NULL};
    exectime_status *status = add_up(arena, members, count, parts);
    free(members);
    return status;
}

exectime_status *xt_parts_by_block(xt_arena *arena, const exectime_predicted_node *nodes,
                                   size_t count, size_t depth, xt_parts *parts)
{
    xt_blocks tree = {0};
    member *members = calloc(count + 1, sizeof *members);
    exectime_status *status = members ? NULL : xt_no_memory();
    for (size_t i = 0; !status && i < count; i++)
        status = xt_blocks_add(&tree, nodes[i].label, depth, (double)nodes[i].ns, &members[i].leaf);
    for (size_t i = 0; !status && i < count; i++) {
        const xt_block *block = depth ? members[i].leaf : xt_main_block(&tree, members[i].leaf);
        members[i] = (member){block->label, block->length, &nodes[i], NULL};
    }
    if (!status)
        status = add_up(arena, members, count, parts);
    xt_blocks_release(&tree);
    free(members);
    return status;
}
