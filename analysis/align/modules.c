#include "analysis/align/modules.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#define DIGITS "0123456789"
enum { MOST_WRAPPERS = 3 };

/* Quantizers and optimisers name their nodes after the one that they replace. */
static size_t without_suffix(const char *label, size_t start, size_t end)
{
    static const char *const suffixes[] = {"_quant",          "_output_",          "_token_",
                                           "_QuantizeLinear", "_DequantizeLinear", "_nchwc"};
    for (size_t i = 0; i < XT_LENGTH(suffixes); i++) {
        const char *found = strstr(label + start + 1, suffixes[i]);
        if (found && found < label + end)
            end = (size_t)(found - label);
    }
    return end;
}

/* Where the number of "layer_3" begins, as other runtimes write "layer.3"; else `end`. */
static size_t number_start(const char *label, size_t start, size_t end)
{
    size_t at = end;
    while (at > start && strchr(DIGITS, label[at - 1]))
        at--;
    return at > start + 1 && label[at - 1] == '_' ? at : end;
}

/* PyTorch's TorchScript exporter repeats a container's name, as in "/layer1/layer1.0". This gives
 * how much of the step at `at` repeats the step before it. */
static size_t repeated_length(const char *label, size_t at)
{
    if (at < 2 || label[at - 1] != '/')
        return 0;
    const char *before = label + at - 1;
    while (before > label && before[-1] != '/')
        before--;
    size_t length = (size_t)(label + at - 1 - before);
    return strncmp(before, label + at, length) == 0 && label[at + length] == '.' ? length : 0;
}

/* `block` stays NULL for a label without parts. */
static exectime_status *add_label(xt_blocks *tree, const char *label, xt_block **block)
{
    size_t at = strncmp(label, "fused ", 6) == 0 ? 6 : 0;
    for (size_t depth = 0; depth < XT_MAX_LABEL_PARTS; depth++) {
        at += strspn(label + at, "/.");
        at += repeated_length(label, at);
        at += strspn(label + at, "/.");
        if (!label[at])
            break;
        size_t next = at + strcspn(label + at, "/.");
        size_t end = label[next] ? next : without_suffix(label, at, next);
        bool is_op = !label[next] && xt_names_a_node(label + at);
        size_t number = is_op ? end : number_start(label, at, end);
        if (number < end) {
            if (!(*block = xt_blocks_add_part(tree, *block, label, at, number - 1)))
                return xt_no_memory();
            at = number;
        }
        if (!(*block = xt_blocks_add_part(tree, *block, label, at, end)))
            return xt_no_memory();
        at = next;
    }
    return NULL;
}

static xt_module *module_of(xt_modules *modules, const xt_block *block)
{
    return block ? &modules->items[block->index] : &modules->top;
}

exectime_status *xt_modules_of(const xt_workload *workload, const xt_stalls *stalls,
                               xt_modules *modules)
{
    xt_blocks *tree = &modules->tree;
    xt_block **places;
    if (!XT_ARENA_NEW(&tree->arena, places, HASH_COUNT(workload->layers)))
        return xt_no_memory();
    xt_block **place = places;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next, place++)
        if (xt_is_own_label(layer->key.label))
            XT_TRY(add_label(tree, layer->key.label, place));
    if (!XT_ARENA_NEW(&tree->arena, modules->items, tree->count))
        return xt_no_memory();
    modules->stalled = stalls;
    place = places;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next, place++) {
        double ns = stalls ? xt_quiet_self_ns(workload, stalls, layer)
                           : xt_typical_self_ns(workload, layer, XT_MEDIAN_RUN);
        module_of(modules, *place)->own_ns += ns;
        for (xt_block *around = *place; around; around = around->parent)
            around->weight += ns;
        tree->weight += *place ? ns : 0;
    }
    for (const xt_block *block = tree->first; block; block = block->hh.next) {
        xt_module *parent = module_of(modules, block->parent);
        module_of(modules, block)->next_sibling = parent->first_child;
        parent->first_child = block;
    }
    return NULL;
}

/* A module of one side; NULL is the top. */
typedef struct place {
    xt_modules *modules;
    const xt_block *block;
} place;

static const xt_block *first_child(place of)
{
    return module_of(of.modules, of.block)->first_child;
}

static const xt_block *next_child(place of, const xt_block *child)
{
    return module_of(of.modules, child)->next_sibling;
}

static bool is_free(xt_modules *modules, const xt_block *block)
{
    return block && !module_of(modules, block)->partner && !module_of(modules, block)->skipped;
}

static const xt_block *free_namesake(const xt_block *child, place other)
{
    const xt_block *found =
        xt_blocks_find(&other.modules->tree, other.block, child->label + child->start,
                       child->length - child->start);
    return is_free(other.modules, found) ? found : NULL;
}

/* Whether most of the time of `own` is in modules that `other` has too. Ops' names prove nothing.
 */
static bool shares_children(place own, place other)
{
    double shared = 0;
    for (const xt_block *child = first_child(own); child; child = next_child(own, child))
        if (free_namesake(child, other) && !xt_names_a_node(child->label + child->start))
            shared += child->weight;
    return shared > own.block->weight / 2;
}

/* A numbered module that one side lacks was added or removed: it is not a wrapper, or renamed. */
static bool may_be_wrapper(xt_modules *modules, const xt_block *block)
{
    return is_free(modules, block) && !strchr(DIGITS, block->label[block->start]);
}

static const xt_block *heaviest_free_child(place own)
{
    const xt_block *heaviest = NULL;
    for (const xt_block *child = first_child(own); child; child = next_child(own, child))
        if (may_be_wrapper(own.modules, child) && (!heaviest || child->weight > heaviest->weight))
            heaviest = child;
    return heaviest;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than a label has parts. */
static void pair_children(place own, place other, bool namesakes_only);

static void pair(place own, place other)
{
    module_of(own.modules, own.block)->partner = other.block;
    module_of(other.modules, other.block)->partner = own.block;
    pair_children(own, other, false);
}

/* One side may wrap the model ("model.", "_orig_mod."), or name a list that the other does not. */
static void skip_wrappers(place own, place other)
{
    for (const xt_block *child = first_child(own); child; child = next_child(own, child)) {
        place inner = {own.modules, may_be_wrapper(own.modules, child) ? child : NULL};
        int depth = 0;
        for (; inner.block && !shares_children(inner, other); depth++)
            inner.block = depth < MOST_WRAPPERS ? heaviest_free_child(inner) : NULL;
        if (!inner.block)
            continue;
        for (const xt_block *block = inner.block; block != own.block; block = block->parent)
            module_of(own.modules, block)->skipped = true;
        pair_children(inner, other, true);
    }
}

static void pair_children(place own, place other, bool namesakes_only)
{
    for (const xt_block *child = first_child(own); child; child = next_child(own, child)) {
        const xt_block *namesake = free_namesake(child, other);
        if (namesake && is_free(own.modules, child))
            pair((place){own.modules, child}, (place){other.modules, namesake});
    }
    /* Inside a wrapper, a second look at all of the other side's children would not be linear. */
    skip_wrappers(own, other);
    if (namesakes_only)
        return;
    skip_wrappers(other, own);
    own.block = heaviest_free_child(own);
    other.block = heaviest_free_child(other);
    if (own.block && other.block && shares_children(own, other))
        pair(own, other);
}
/* NOLINTEND(misc-no-recursion) */

void xt_modules_pair(xt_modules *one, xt_modules *other)
{
    pair_children((place){one, NULL}, (place){other, NULL}, false);
}
