#include "analysis/align/side_by_side.h"

#include "analysis/blocks/twins.h"
#include "libprofiler/base/error.h"

#include <math.h>

/* A block is shown apart from its twins if its change matters, and is either this many times
 * theirs or far outside their scatter. */
#define ODD_FACTOR 1.5
#define ODD_FACTOR_IF_STALLED 4
#define ODD_SCATTER 4
#define ODD_SHARE 0.02

/* A module as the home of time. Those of the old side come first, by index, and then the new's. */
typedef struct home {
    const xt_block *module;
    const xt_block *block; /* the main block around it, of the same side */
    int side;
    double ns[XT_SIDES];
    bool has[XT_SIDES];
    bool has_loose_ops[XT_SIDES]; /* its own, or in children that have neither partner nor child */
    xt_aligned *row;              /* if it is a block */
} home;

static const xt_module *module_at(const xt_modules *side, const xt_block *block)
{
    return &side->items[block->index];
}

/* The old side's name for the innermost module around this one that both have; NULL if none. */
static const xt_block *shared_around(const xt_side_by_side *self, int side, const xt_block *block)
{
    for (; block; block = block->parent) {
        const xt_block *partner = module_at(&self->sides[side], block)->partner;
        if (partner)
            return side == XT_OLD_SIDE ? block : partner;
    }
    return NULL;
}

/* The outermost module around this one that the other side lacks; NULL if it has this one. */
static const xt_block *lone_around(const xt_modules *side, const xt_block *block)
{
    const xt_block *lone = NULL;
    for (; block && !module_at(side, block)->partner && !module_at(side, block)->skipped;
         block = block->parent)
        lone = lone && block->label[block->length] == '_' ? lone : block;
    return lone;
}

/* Whether a module is a main block or inside one, rather than a container of them. */
static bool is_within_block(const xt_modules *side, const xt_block *block)
{
    const xt_block *child = module_at(side, block)->first_child;
    return !child || xt_main_block(&side->tree, child) != child;
}

static bool is_single_op(const xt_modules *side, const xt_block *block)
{
    return !module_at(side, block)->first_child || xt_names_a_node(block->label + block->start);
}

static void mark_loose_ops(const xt_side_by_side *self, int side, home *homes)
{
    const xt_modules *modules = &self->sides[side];
    for (const xt_block *block = modules->tree.first; block; block = block->hh.next) {
        const xt_block *shared = shared_around(self, side, block);
        const xt_block *lone = lone_around(modules, block);
        if (shared && module_at(modules, block)->own_ns > 0 &&
            (!lone || is_single_op(modules, lone)))
            homes[shared->index].has_loose_ops[side] = true;
    }
}

static home *find_home(const xt_side_by_side *self, int side, const xt_block *module, home *homes)
{
    const xt_modules *old = &self->sides[XT_OLD_SIDE], *own = &self->sides[side];
    const xt_block *shared = shared_around(self, side, module);
    const xt_block *lone = lone_around(own, module);
    /* In a container, what one side lacks is a block of its own, unless both have ops there that
     * only their names tell apart. */
    if (shared && lone && !is_within_block(old, shared) &&
        !(is_single_op(own, lone) && homes[shared->index].has_loose_ops[!side]))
        shared = NULL;
    if (!shared) {
        lone = lone ? lone : module;
        home *found = &homes[(side == XT_OLD_SIDE ? 0 : old->tree.count) + lone->index];
        found->module = found->block = lone;
        found->side = side;
        return found;
    }
    const xt_block *block = xt_main_block(&old->tree, shared);
    /* Runtimes fuse a module's ops in different ways. */
    while (shared != block && xt_names_a_node(shared->label + shared->start))
        shared = shared->parent;
    homes[shared->index].module = shared;
    homes[shared->index].block = block;
    homes[block->index].module = homes[block->index].block = block;
    return &homes[shared->index];
}

static void add_times(xt_side_by_side *self, int side, home *homes)
{
    const xt_modules *modules = &self->sides[side];
    self->ns[side] = modules->tree.weight + modules->top.own_ns;
    self->unaligned_ns[side] = modules->top.own_ns;
    for (const xt_block *block = modules->tree.first; block; block = block->hh.next) {
        const xt_module *module = module_at(modules, block);
        if (module->own_ns <= 0 && module->first_child)
            continue;
        home *found = find_home(self, side, block, homes);
        found->ns[side] += module->own_ns;
        found->has[side] = true;
    }
}

static int compare_differences(const void *left, const void *right)
{
    const xt_aligned *a = left;
    const xt_aligned *b = right;
    double a_ns = fabs(a->ns[XT_NEW_SIDE] - a->ns[XT_OLD_SIDE]);
    double b_ns = fabs(b->ns[XT_NEW_SIDE] - b->ns[XT_OLD_SIDE]);
    int order = (a_ns < b_ns) - (a_ns > b_ns);
    return order ? order : strcmp(a->name, b->name);
}

static void sort_with_parts(xt_aligned *blocks, size_t count)
{
    qsort(blocks, count, sizeof *blocks, compare_differences);
    for (size_t i = 0; i < count; i++)
        qsort(blocks[i].parts, blocks[i].part_count, sizeof *blocks, compare_differences);
}

static void add_both(xt_aligned *sum, const double ns[XT_SIDES])
{
    sum->ns[XT_OLD_SIDE] += ns[XT_OLD_SIDE];
    sum->ns[XT_NEW_SIDE] += ns[XT_NEW_SIDE];
}

/* Gives each block room for as many parts as it counts, and starts the count again. */
static exectime_status *make_room_for_parts(xt_aligned *blocks, size_t count, xt_arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        if (!XT_ARENA_NEW(arena, blocks[i].parts, blocks[i].part_count))
            return xt_no_memory();
        blocks[i].part_count = 0;
    }
    return NULL;
}

static exectime_status *make_rows(xt_side_by_side *self, home *homes, size_t count, xt_arena *arena)
{
    size_t blocks = 0;
    for (home *one = homes; one < homes + count; one++)
        blocks += one->module && one->module == one->block;
    if (!XT_ARENA_NEW(arena, self->blocks, blocks))
        return xt_no_memory();
    /* A block comes before the modules inside it. */
    for (home *one = homes; one < homes + count; one++) {
        if (!one->module)
            continue;
        if (one->module == one->block) {
            one->row = &self->blocks[self->count++];
            one->row->repeats = 1;
            if (!(one->row->name = xt_block_name(&self->sides[one->side].tree, one->module)))
                return xt_no_memory();
        } else {
            one->row = homes[one->block->index].row;
        }
        add_both(one->row, one->ns);
        one->row->part_count++;
    }
    XT_TRY(make_room_for_parts(self->blocks, self->count, arena));
    for (home *one = homes; one < homes + count; one++) {
        if (!one->has[XT_OLD_SIDE] && !one->has[XT_NEW_SIDE])
            continue;
        xt_aligned *part = &one->row->parts[one->row->part_count++];
        *part =
            (xt_aligned){xt_block_name(&self->sides[one->side].tree, one->module), .repeats = 1};
        add_both(part, one->ns);
        if (!part->name)
            return xt_no_memory();
    }
    return NULL;
}

static double log_ratio(const xt_aligned *row)
{
    return log((row->ns[XT_NEW_SIDE] + 1) / (row->ns[XT_OLD_SIDE] + 1));
}

static double excess_ns(const xt_aligned *row, const xt_family *family)
{
    return fabs(row->ns[XT_NEW_SIDE] - row->ns[XT_OLD_SIDE] * exp(family->median));
}

/* Gives each odd twin a kind of its own. */
static exectime_status *set_odd_apart(const xt_side_by_side *self, const xt_aligned *rows,
                                      xt_twin *twins, size_t count, const xt_family *families,
                                      xt_arena *arena)
{
    struct {
        double most, next;
    } * excesses;
    if (!XT_ARENA_NEW(arena, excesses, count))
        return xt_no_memory();
    for (size_t i = 0; i < count; i++) {
        size_t family = twins[i].family;
        double ns = excess_ns(&rows[i], &families[family]);
        excesses[family].next = fmax(excesses[family].next, fmin(ns, excesses[family].most));
        excesses[family].most = fmax(excesses[family].most, ns);
    }
    bool stalled = self->sides[XT_OLD_SIDE].stalled || self->sides[XT_NEW_SIDE].stalled;
    for (size_t i = 0; i < count; i++) {
        const xt_family *family = &families[twins[i].family];
        double ns = excess_ns(&rows[i], family);
        bool odd = fabs(twins[i].value - family->median) >
                       log(stalled ? ODD_FACTOR_IF_STALLED : ODD_FACTOR) ||
                   ns > ODD_SCATTER * excesses[twins[i].family].next;
        if (odd && rows[i].ns[XT_OLD_SIDE] > 0 && ns > ODD_SHARE * self->ns[XT_NEW_SIDE])
            twins[i].kinds[1] = rows[i].name;
    }
    return NULL;
}

/* Adds up twins, and gathers their parts. With `whole`, those that changed oddly stay apart. */
static exectime_status *fold(const xt_side_by_side *whole, xt_aligned **rows, size_t *count,
                             xt_arena *arena)
{
    const xt_aligned *single = *rows;
    size_t single_count = *count;
    xt_twin *twins;
    xt_family *families;
    if (!XT_ARENA_NEW(arena, twins, single_count))
        return xt_no_memory();
    for (size_t i = 0; i < single_count; i++) {
        const double *ns = single[i].ns;
        const char *sides = ns[XT_OLD_SIDE] <= 0 ? "new" : ns[XT_NEW_SIDE] <= 0 ? "old" : "both";
        twins[i] =
            (xt_twin){single[i].name, {whole ? sides : NULL}, .value = log_ratio(&single[i])};
    }
    XT_TRY(xt_fold(twins, single_count, arena, &families, count));
    if (whole) {
        XT_TRY(set_odd_apart(whole, single, twins, single_count, families, arena));
        XT_TRY(xt_fold(twins, single_count, arena, &families, count));
    }
    if (!XT_ARENA_NEW(arena, *rows, *count))
        return xt_no_memory();
    for (size_t i = 0; i < single_count; i++) {
        xt_aligned *row = &(*rows)[twins[i].family];
        row->name = families[twins[i].family].name;
        row->repeats++;
        row->part_count += single[i].part_count;
        add_both(row, single[i].ns);
    }
    XT_TRY(make_room_for_parts(*rows, *count, arena));
    for (size_t i = 0; i < single_count; i++) {
        xt_aligned *row = &(*rows)[twins[i].family];
        for (size_t part = 0; part < single[i].part_count; part++)
            row->parts[row->part_count++] = single[i].parts[part];
    }
    return NULL;
}

static exectime_status *align(xt_side_by_side *self, home *homes, size_t count, xt_arena *arena)
{
    for (int side = 0; side < XT_SIDES; side++)
        mark_loose_ops(self, side, homes);
    for (int side = 0; side < XT_SIDES; side++)
        add_times(self, side, homes);
    XT_TRY(make_rows(self, homes, count, arena));
    for (const xt_aligned *block = self->blocks; block < self->blocks + self->count; block++)
        for (int side = 0; side < XT_SIDES; side++)
            self->unaligned_ns[side] += block->ns[!side] > 0 ? 0 : block->ns[side];

    self->folded = self->blocks;
    self->folded_count = self->count;
    XT_TRY(fold(self, &self->folded, &self->folded_count, arena));
    for (xt_aligned *block = self->folded; block < self->folded + self->folded_count; block++)
        if (block->part_count > 1)
            XT_TRY(fold(NULL, &block->parts, &block->part_count, arena));
    sort_with_parts(self->blocks, self->count);
    sort_with_parts(self->folded, self->folded_count);
    return NULL;
}

exectime_status *xt_side_by_side_of(const xt_workload *before, const xt_workload *after,
                                    xt_side_by_side *result)
{
    *result = (xt_side_by_side){0};
    if (!before->timed_runs || !before->layers || !after->timed_runs || !after->layers)
        return NULL;
    xt_modules *old = &result->sides[XT_OLD_SIDE], *new = &result->sides[XT_NEW_SIDE];
    xt_stalls old_stalls = xt_stalls_of(before), new_stalls = xt_stalls_of(after);
    bool quiet = xt_medians_mislead(before, &old_stalls) || xt_medians_mislead(after, &new_stalls);
    XT_TRY(xt_modules_of(before, quiet ? &old_stalls : NULL, old));
    XT_TRY(xt_modules_of(after, quiet ? &new_stalls : NULL, new));
    xt_modules_pair(old, new);
    size_t count = old->tree.count + new->tree.count;
    home *homes = calloc(count + 1, sizeof *homes);
    exectime_status *status =
        homes ? align(result, homes, count, &old->tree.arena) : xt_no_memory();
    free(homes);
    return status;
}

void xt_side_by_side_release(xt_side_by_side *result)
{
    for (int side = 0; side < XT_SIDES; side++)
        xt_blocks_release(&result->sides[side].tree);
    *result = (xt_side_by_side){0};
}

double xt_aligned_share(const xt_side_by_side *result)
{
    double share = 1;
    for (int side = 0; side < XT_SIDES; side++)
        share = fmin(share,
                     result->ns[side] > 0 ? 1 - result->unaligned_ns[side] / result->ns[side] : 0);
    return fmax(0, share);
}
