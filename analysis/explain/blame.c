#include "analysis/explain/blame.h"

#include "analysis/blocks/twins.h"
#include "libprofiler/base/error.h"

#include <stdarg.h>
#include <stdio.h>

static const char *name_of(const xt_suspect *one)
{
    return xt_is_own_label(one->layer->key.label) ? one->layer->key.label : one->layer->key.op;
}

exectime_status *xt_sum_blame(const xt_evidence *evidence, double *costs, xt_blame *sum)
{
    *sum = (xt_blame){0};
    xt_twin *twins;
    size_t *layers;
    for (size_t i = 0; i < evidence->count; i++)
        sum->count += costs[i] > 0;
    if (!XT_ARENA_NEW(evidence->arena, twins, sum->count) ||
        !XT_ARENA_NEW(evidence->arena, layers, sum->count))
        return xt_no_memory();
    for (size_t i = 0, at = 0; i < evidence->count; i++) {
        if (costs[i] <= 0)
            continue;
        const xt_suspect *one = &evidence->layers[i];
        twins[at] = (xt_twin){name_of(one), {one->layer->key.op}, .value = costs[i]};
        layers[at++] = i;
        sum->ns += costs[i];
    }
    xt_family *families;
    size_t family_count, heaviest = 0;
    XT_TRY(xt_fold(twins, sum->count, evidence->arena, &families, &family_count));
    double *totals;
    if (!XT_ARENA_NEW(evidence->arena, totals, family_count))
        return xt_no_memory();
    for (size_t i = 0; i < sum->count; i++) {
        totals[twins[i].family] += twins[i].value;
        heaviest = totals[twins[i].family] > totals[heaviest] ? twins[i].family : heaviest;
    }
    for (size_t i = 0; i < sum->count; i++)
        costs[layers[i]] = twins[i].family == heaviest ? 0 : costs[layers[i]];
    if (sum->count) {
        sum->worst = &evidence->layers[layers[families[heaviest].first]];
        sum->where = families[heaviest].name;
        sum->twin_count = families[heaviest].count;
        sum->twins_ns = totals[heaviest];
    }
    return NULL;
}

exectime_status *xt_find_blame(const xt_evidence *evidence, xt_blame_fn *cost, xt_blame *sum)
{
    double *costs;
    if (!XT_ARENA_NEW(evidence->arena, costs, evidence->count))
        return xt_no_memory();
    for (size_t i = 0; i < evidence->count; i++)
        costs[i] = cost(&evidence->layers[i]);
    return xt_sum_blame(evidence, costs, sum);
}

double xt_blame_ns(const xt_evidence *evidence, xt_blame_fn *cost)
{
    double ns = 0;
    for (size_t i = 0; i < evidence->count; i++)
        ns += cost(&evidence->layers[i]);
    return ns;
}

exectime_status *xt_print_into(xt_arena *arena, const char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *printed;
    int length = vasprintf(&printed, format, arguments);
    va_end(arguments);
    char *made = length < 0 ? NULL : xt_arena_array(arena, (size_t)length + 1, 1);
    if (made)
        memcpy(made, printed, (size_t)length);
    if (length >= 0)
        free(printed);
    *text = made;
    return made ? NULL : xt_no_memory();
}
