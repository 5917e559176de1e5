/* Which workload of the new table is compared with which of the old. */
#include "analysis/compare/diff.h"
#include "libprofiler/base/error.h"

typedef struct span {
    const xt_workload_row *rows;
    size_t count;
} span;

/* Takes the rows of this name from the front. */
static span take_named(span *rest, const char *name)
{
    span named = {rest->rows, 0};
    while (named.count < rest->count && strcmp(rest->rows[named.count].about.name, name) == 0)
        named.count++;
    *rest = (span){rest->rows + named.count, rest->count - named.count};
    return named;
}

static const xt_workload_row *take_first(span *rest)
{
    rest->count--;
    return rest->rows++;
}

static int which_is_first(span before, span after)
{
    if (!before.count || !after.count)
        return before.count ? -1 : 1;
    return xt_workload_key_compare(&before.rows->source->key, &after.rows->source->key);
}

/* Of the devices of `one`, how many `other` has and how many it lacks. */
typedef struct overlap {
    size_t shared;
    size_t lacking;
} overlap;

static overlap overlap_of(const xt_workload_row *one, const xt_workload_row *other)
{
    overlap found = {0};
    xt_device each;
    for (const char *rest = one->about.devices; (rest = xt_devices_next(rest, &each));) {
        if (xt_devices_have(other->about.devices, xt_device_join(each.id, each.name).text))
            found.shared++;
        else
            found.lacking++;
    }
    return found;
}

/* When an op changes backend, so may the workload's devices. Joins the two that are then left over
 * among these changes. */
static void pair_left_over(xt_run_change *first, xt_run_change *end)
{
    xt_run_change *gone = NULL, *come = NULL;
    size_t left_over = 0;
    for (xt_run_change *change = first; change < end; change++) {
        gone = change->after ? gone : change;
        come = change->before ? come : change;
        left_over += !change->before || !change->after;
    }
    if (left_over != 2 || !gone || !come || !overlap_of(gone->before, come->after).shared)
        return;
    come->before = gone->before;
    gone->before = NULL;
}

/* A new workload that has all of an old one's devices is that one, joined by more. */
static void pair_joined(xt_run_change *come, xt_run_change *first, const xt_run_change *end)
{
    xt_run_change *nearest = NULL;
    size_t most = 0;
    for (xt_run_change *change = first; change < end; change++) {
        overlap found = change->before ? overlap_of(change->before, come->after) : (overlap){0};
        if (!found.lacking && found.shared > most) {
            most = found.shared;
            nearest = change;
        }
    }
    if (!nearest)
        return;
    come->before = nearest->before;
    if (!nearest->after)
        nearest->before = NULL;
}

/* One on each side are a pair, whatever their keys. */
static void pair_by_key(span before, span after, xt_diff *diff)
{
    xt_run_change *first = diff->runs + diff->run_count;
    bool alone = before.count == 1 && after.count == 1;
    while (before.count || after.count) {
        int order = alone ? 0 : which_is_first(before, after);
        xt_run_change *change = &diff->runs[diff->run_count++];
        change->before = order <= 0 ? take_first(&before) : NULL;
        change->after = order >= 0 ? take_first(&after) : NULL;
    }
    xt_run_change *end = diff->runs + diff->run_count;
    pair_left_over(first, end);
    for (xt_run_change *change = first; change < end; change++)
        if (change->after && !change->before)
            pair_joined(change, first, end);
}

/* Whether two keys are the same but for the "#id" that a model gets when its name was taken. */
static bool are_namesakes(const xt_workload_row *one, const xt_workload_row *other)
{
    const xt_workload_key *a = &one->source->key, *b = &other->source->key;
    size_t length = xt_model_name_length(a->name, a->model);
    return xt_model_name_length(b->name, b->model) == length &&
           strncmp(a->name, b->name, length) == 0 && strcmp(a->devices, b->devices) == 0;
}

static bool is_same_model(const xt_workload_row *before, const xt_workload_row *after)
{
    return before && after && before->source->key.model == after->source->key.model;
}

/* Which of two models kept the plain name depends on which came first, in each store. */
static void pair_by_model(xt_diff *diff, xt_run_change *change)
{
    for (xt_run_change *each = diff->runs; each < diff->runs + diff->run_count; each++) {
        const xt_workload_row *old = each->before;
        if (is_same_model(old, change->after) && !is_same_model(old, each->after) &&
            are_namesakes(old, change->after)) {
            each->before = change->before;
            change->before = old;
            return;
        }
    }
}

/* A new model follows an old one of its name, by preference one that has no other partner. */
static void pair_renamed(xt_diff *diff, xt_run_change *come)
{
    xt_run_change *found = NULL;
    for (xt_run_change *each = diff->runs; each < diff->runs + diff->run_count; each++)
        if (each->before && (!found || !each->after) && are_namesakes(each->before, come->after))
            found = each;
    come->before = found ? found->before : NULL;
    if (found && !found->after)
        found->before = NULL;
}

exectime_status *xt_pair_workloads(const xt_table *old_table, const xt_table *new_table,
                                   xt_diff *diff)
{
    span before, after;
    XT_TRY(xt_workload_rows(old_table, &diff->workloads[0], &before.count));
    XT_TRY(xt_workload_rows(new_table, &diff->workloads[1], &after.count));
    before.rows = diff->workloads[0];
    after.rows = diff->workloads[1];
    if (!(diff->runs = calloc(before.count + after.count + 1, sizeof *diff->runs)))
        return xt_no_memory();
    if (before.count == 1 && after.count == 1) {
        pair_by_key(before, after, diff);
        return NULL;
    }
    while (before.count || after.count) {
        const char *name = (which_is_first(before, after) < 0 ? before : after).rows->about.name;
        pair_by_key(take_named(&before, name), take_named(&after, name), diff);
    }
    for (xt_run_change *each = diff->runs; each < diff->runs + diff->run_count; each++)
        if (each->after && !is_same_model(each->before, each->after))
            pair_by_model(diff, each);
    for (size_t i = 0; i < diff->run_count; i++)
        if (diff->runs[i].after && !diff->runs[i].before)
            pair_renamed(diff, &diff->runs[i]);
    size_t kept = 0;
    for (size_t i = 0; i < diff->run_count; i++)
        if (diff->runs[i].before || diff->runs[i].after)
            diff->runs[kept++] = diff->runs[i];
    diff->run_count = kept;
    return NULL;
}
