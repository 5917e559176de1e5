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

/* A model whose name was taken is kept as "NAME #id". It follows the old model of that name, by
 * preference one that has no other partner. */
static void pair_renamed(xt_diff *diff, xt_run_change *come)
{
    const xt_workload_key *key = &come->after->source->key;
    size_t length = xt_model_name_length(key->name, key->model);
    xt_run_change *found = NULL;
    for (xt_run_change *each = diff->runs; each < diff->runs + diff->run_count; each++) {
        const xt_workload_key *old = each->before ? &each->before->source->key : NULL;
        if (old && (!found || !each->after) && strcmp(old->devices, key->devices) == 0 &&
            xt_model_name_length(old->name, old->model) == length &&
            strncmp(old->name, key->name, length) == 0)
            found = each;
    }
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
