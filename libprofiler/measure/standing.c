/* Work on one thread stands still while it waits for a core, so the wait is subtracted. Work on
 * several threads or on a device does not, so its laps count only if they hardly waited. Where too
 * few are left, the times on the wall are compared, with an allowance for what the waits may do. */
#include "libprofiler/measure/standing.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/measure/ratio.h"

#include <math.h>
#include <stdlib.h>

#define PARALLEL_CONCURRENCY 1.15
#define MAX_HARMLESS_WAIT 0.03
#define MIN_CLEAN_SHARE 0.25
/* To be called a change, the estimate must pass this, and its whole interval half of it. */
#define SMALL_CHANGE 0.02

exectime_status *xt_laps_add(xt_laps *laps, const exectime_lap *lap, size_t heat)
{
    XT_TRY(XT_RESERVE(laps->items, laps->capacity, laps->count + 1));
    laps->items[laps->count++] = (xt_kept_lap){*lap, heat};
    laps->ns += (double)lap->ns;
    laps->cpu_ns += (double)lap->cpu_ns;
    laps->waited_ns += (double)lap->waited_ns;
    laps->on_device |= lap->on_device;
    return NULL;
}

double xt_laps_concurrency(const xt_laps *laps)
{
    return fmax(1, (laps->cpu_ns + laps->waited_ns) / (laps->ns + 1));
}

bool xt_laps_are_parallel(const xt_laps *laps)
{
    return xt_laps_concurrency(laps) > PARALLEL_CONCURRENCY;
}

static double wall_ns(const xt_laps *laps, size_t round)
{
    return fmax(1, (double)laps->items[round].lap.ns) / (double)laps->calls;
}

/* What one call would have taken with the machine to itself, or 0 if that is not known. */
static double clean_ns(const xt_laps *laps, size_t round, const xt_race_rules *rules)
{
    const exectime_lap *lap = &laps->items[round].lap;
    double ns = (double)lap->ns, cpu_ns = (double)lap->cpu_ns, waited_ns = (double)lap->waited_ns;
    bool parallel = xt_laps_are_parallel(laps);
    if (!parallel && !laps->on_device)
        return fmax(1, fmax(ns - waited_ns, fmin(ns, cpu_ns))) / (double)laps->calls;
    /* With every core in its hands, its threads waited only for each other. */
    bool had_all_cores = cpu_ns >= (rules->cores - MAX_HARMLESS_WAIT) * ns;
    /* A wait is counted when it ends, so a thread that never got a core shows only as missing. */
    bool starved = parallel && cpu_ns < 0.75 * xt_laps_concurrency(laps) * ns;
    bool clean = had_all_cores || (waited_ns <= MAX_HARMLESS_WAIT * ns && !starved);
    return clean ? wall_ns(laps, round) : 0;
}

/* How far waits may have moved the ratio of times on the wall. They slow like work about alike. */
static double allowance(const xt_laps *a, const xt_laps *b)
{
    double waits = log1p(fmax(a->waited_ns / (a->ns + 1), b->waited_ns / (b->ns + 1)));
    bool alike = a->on_device == b->on_device &&
                 fabs(log(xt_laps_concurrency(a) / xt_laps_concurrency(b))) < 0.2;
    return waits * (alike ? 0.5 : 2);
}

static bool are_enough(size_t clean, size_t all)
{
    return clean && (double)clean >= MIN_CLEAN_SHARE * (double)all;
}

static int compare_times(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

static exectime_status *find_median(const xt_laps *laps, const xt_race_rules *rules, double *ns,
                                    bool *crowded)
{
    double *times = calloc(laps->count, sizeof *times);
    if (!times)
        return xt_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < laps->count; i++) {
        times[count] = clean_ns(laps, i, rules);
        count += times[count] > 0;
    }
    *crowded = !are_enough(count, laps->count);
    if (*crowded)
        for (count = 0; count < laps->count; count++)
            times[count] = wall_ns(laps, count);
    qsort(times, count, sizeof *times, compare_times);
    *ns = (times[(count - 1) / 2] + times[count / 2]) / 2;
    free(times);
    return NULL;
}

static exectime_status *find_difference(const xt_laps *laps, const xt_laps *baseline, size_t rounds,
                                        const xt_race_rules *rules, xt_difference *difference,
                                        bool *crowded)
{
    xt_pair *pairs = calloc(rounds, sizeof *pairs);
    if (!pairs)
        return xt_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < rounds; i++) {
        double ours = clean_ns(laps, i, rules), theirs = clean_ns(baseline, i, rules);
        if (ours > 0 && theirs > 0)
            pairs[count++] = (xt_pair){laps->items[i].heat, log(ours / theirs)};
    }
    *crowded = !are_enough(count, rounds) ||
               !xt_estimate_difference(pairs, count, rules->heat_spread, difference);
    if (*crowded) {
        for (size_t i = 0; i < rounds; i++)
            pairs[i] = (xt_pair){laps->items[i].heat, log(wall_ns(laps, i) / wall_ns(baseline, i))};
        xt_estimate_difference(pairs, rounds, rules->heat_spread, difference);
    }
    free(pairs);
    return NULL;
}

static exectime_outcome outcome_of(const exectime_standing *standing, double threshold)
{
    double margin = 1 + (threshold > 0 ? threshold : SMALL_CHANGE);
    double small = fmin(threshold, SMALL_CHANGE);
    if (standing->ratio > 1 + small && standing->ratio_low > 1 + small / 2)
        return EXECTIME_OUTCOME_SLOWER;
    if (1 / standing->ratio > 1 + small && 1 / standing->ratio_high > 1 + small / 2)
        return EXECTIME_OUTCOME_FASTER;
    if (standing->ratio_high <= margin && standing->ratio_low >= 1 / margin)
        return EXECTIME_OUTCOME_SAME;
    return EXECTIME_OUTCOME_INCONCLUSIVE;
}

static bool is_settled(const exectime_standing *standing, const xt_difference *difference,
                       double threshold)
{
    bool on_one_side = standing->ratio_low > 1 + threshold || standing->ratio_high <= 1 + threshold;
    /* A large change needs fewer digits. */
    double wanted = fmax(fmax(SMALL_CHANGE, threshold / 4), 0.08 * fabs(difference->centre));
    return standing->outcome != EXECTIME_OUTCOME_INCONCLUSIVE && on_one_side &&
           difference->heats > 1 && difference->half_width <= wanted * (standing->crowded ? 3 : 1);
}

exectime_status *xt_judge(const xt_laps *laps, const xt_laps *baseline, const xt_race_rules *rules,
                          exectime_standing *standing, bool *settled)
{
    *standing = (exectime_standing){0};
    *settled = false;
    size_t rounds = laps->count < baseline->count ? laps->count : baseline->count;
    if (rounds < XT_MIN_ROUNDS)
        return NULL;
    double baseline_ns;
    xt_difference difference = {0};
    XT_TRY(find_median(baseline, rules, &baseline_ns, &standing->crowded));
    if (laps != baseline)
        XT_TRY(find_difference(laps, baseline, rounds, rules, &difference, &standing->crowded));
    double reach = difference.half_width;
    if (laps != baseline && standing->crowded)
        reach += allowance(laps, baseline);
    standing->ratio = exp(difference.centre);
    standing->ratio_low = exp(difference.centre - reach);
    standing->ratio_high = exp(difference.centre + reach);
    standing->median_ns = xt_ns_from_double(round(baseline_ns * standing->ratio));
    standing->rounds = rounds;
    standing->waited_share = laps->waited_ns / (laps->cpu_ns + laps->waited_ns + 1);
    standing->outcome =
        laps == baseline ? EXECTIME_OUTCOME_BASELINE : outcome_of(standing, rules->threshold);
    *settled = is_settled(standing, &difference, rules->threshold);
    return NULL;
}
