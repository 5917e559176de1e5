/* Each query fits its own neighbours: a cost law for the trend, which starts from the device's, and
 * a Gaussian process for how their log times depart from it. */
#include "store/estimate/shape_model.h"

#include "libprofiler/base/error.h"
#include "store/estimate/neighbourhood.h"

#include <math.h>

/* How far an op's coefficients may be expected to lie from its device's, in logarithms. */
#define WORK_SPREAD 0.5
#define BYTES_SPREAD 1.0
#define FIXED_SPREAD 1.0
#define SHARED_SPREAD 0.7

/* The squared distance at which two shapes' departures are correlated by a quarter. */
#define REACH 18.0

/* Variances, beside 1 for the departure that nearby shapes share. */
#define NOISE 0.2
#define OWN_NOISE 0.02
#define VARIANT_OFFSET 0.7
#define OP_OFFSET 1.0
#define SLOPE 0.05
#define SLOPE_WITHOUT_WORK 1.0

/* For the range, in log time. */
#define PRIOR_DEPARTURE 0.3
#define PRIOR_DEPARTURE_ENTRIES 2 /* how many entries that assumption is worth */
#define LEAST_DEVIATION 0.05      /* also added for each unit of distance to the nearest entry */
#define RANGE_IN_DEVIATIONS                                                                        \
    1.53 /* the 90th percentile of Student's t with 4 degrees of freedom                           \
          */

/* A neighbour's covariance with those after it and with the query, and then its departure. */
enum { WITH_QUERY = XT_MAX_NEIGHBOURS, DEPARTURE, ROW_LENGTH };
_Static_assert(ROW_LENGTH % 2 == 0, "rows are subtracted in pairs of numbers");
typedef struct row {
    double at[ROW_LENGTH];
} row;

typedef struct departure {
    double mean;
    double variance;
} departure;

static double covariance(const xt_features *a, const xt_features *b, bool same_op, double distance)
{
    double closeness = REACH / (REACH + distance);
    return closeness * closeness + (a->variant == b->variant ? VARIANT_OFFSET : 0) +
           (same_op ? OP_OFFSET : 0);
}

/* Each other op lies off in a direction of its own, as far as it is unlike the query's. */
static double distance_between(const xt_neighbour *a, const xt_neighbour *b)
{
    double distance = xt_in_units(xt_features_distance(&a->point->features, &b->point->features));
    if (!a->other_op && !b->other_op)
        return distance;
    double a_off = xt_in_units(a->unlikeness);
    double b_off = xt_in_units(b->unlikeness);
    return distance + a_off + b_off - (a->other_op == b->other_op ? 2 * sqrt(a_off * b_off) : 0);
}

/* The process also gets a slope along each feature. Those are logarithms, which makes it a power
 * law: without work, that is all that can follow costs such as m·n·k. */
static void fill_rows(const xt_neighbourhood *near, const xt_cost_law *law, row *rows)
{
    double slope = near->has_work ? SLOPE : SLOPE_WITHOUT_WORK;
    for (size_t i = 0; i < near->count; i++) {
        const xt_neighbour *own = &near->members[i];
        const xt_features *features = &own->point->features;
        for (size_t k = 0; k <= i; k++) {
            const xt_neighbour *other = &near->members[k];
            double distance = distance_between(own, other);
            double product = (near->distances[i] + near->distances[k] - distance) / 2;
            bool same_op = own->other_op == other->other_op;
            rows[k].at[i] =
                covariance(features, &other->point->features, same_op, distance) + slope * product;
        }
        const xt_observation *seen = &near->observations[i];
        double off = log(seen->ns / xt_cost_law_at(law, seen));
        rows[i].at[DEPARTURE] = off;
        rows[i].at[WITH_QUERY] =
            covariance(features, &near->query, !own->other_op, near->distances[i]);
        /* A time far from the law, such as a lone cold run, is believed less. */
        rows[i].at[i] +=
            near->found_itself && near->distances[i] == 0 ? OWN_NOISE : NOISE * (1 + off * off);
    }
}

/* Starting at an even place lets the compiler take two numbers at a time. */
static void subtract_row(row *restrict from, const row *restrict pivot, double times, size_t first)
{
    for (size_t i = first - first % 2; i < ROW_LENGTH; i += 2) {
        from->at[i] -= times * pivot->at[i];
        from->at[i + 1] -= times * pivot->at[i + 1];
    }
}

/* Gaussian elimination conditions on one neighbour after another. */
static departure predict_departure(const xt_neighbourhood *near, const xt_cost_law *law)
{
    row rows[XT_MAX_NEIGHBOURS] = {0};
    fill_rows(near, law, rows);
    departure off = {0, covariance(&near->query, &near->query, true, 0) + NOISE};
    double surprise = PRIOR_DEPARTURE_ENTRIES * PRIOR_DEPARTURE * PRIOR_DEPARTURE;
    for (size_t i = 0; i < near->count; i++) {
        const double *pivot = rows[i].at;
        double inverse = 1 / pivot[i];
        off.mean += pivot[WITH_QUERY] * pivot[DEPARTURE] * inverse;
        off.variance -= pivot[WITH_QUERY] * pivot[WITH_QUERY] * inverse;
        surprise += pivot[DEPARTURE] * pivot[DEPARTURE] * inverse;
        for (size_t below = i + 1; below < near->count; below++)
            subtract_row(&rows[below], &rows[i], pivot[below] * inverse, below);
    }
    off.variance *= surprise / (double)(near->count - 1 + PRIOR_DEPARTURE_ENTRIES);
    return off;
}

/* Launching costs the same at any size. Only a call that blocks, which shows in its taking much
 * longer for the longest op than for the shortest, gets a trend. */
static int64_t predict_host_ns(const xt_neighbourhood *near, bool mean)
{
    xt_observation seen[XT_MAX_NEIGHBOURS];
    size_t shortest = 0;
    size_t longest = 0;
    for (size_t i = 0; i < near->count; i++) {
        const xt_stats *stats = &near->members[i].point->entry->stats;
        int64_t ns = mean ? stats->host_ns / (int64_t)stats->count : xt_stats_host_median(stats);
        seen[i] = near->observations[i];
        shortest = seen[i].ns < near->observations[shortest].ns ? i : shortest;
        longest = seen[i].ns > near->observations[longest].ns ? i : longest;
        seen[i].ns = fmax((double)ns, 1);
    }
    bool blocks = seen[longest].ns > 2 * seen[shortest].ns;
    const double shares[XT_TERM_COUNT] = {blocks ? 0.3 : 0, blocks ? 0.2 : 0, blocks ? 0.5 : 1};
    const xt_cost_prior prior = {xt_cost_law_of_shares(seen, near->count, shares), {3, 3, 3}, 0};
    xt_cost_law law = blocks ? xt_cost_law_fit(seen, near->count, &prior) : prior.law;
    return xt_times_around(xt_cost_law_at(&law, &near->asked), 1).ns;
}

exectime_status *xt_shape_model_expect(const xt_shape_index *index, const xt_device_law *device,
                                       const exectime_op *op, xt_asking how, xt_times *times)
{
    xt_neighbourhood near = {0};
    *times = (xt_times){0};
    XT_TRY(xt_gather_neighbourhood(index, device, op, how, &near));
    if (!near.count)
        return NULL;
    const xt_cost_prior prior = {
        device->law, {WORK_SPREAD, BYTES_SPREAD, FIXED_SPREAD}, SHARED_SPREAD};
    xt_cost_law law = xt_cost_law_fit(near.observations, near.count, &prior);
    departure off = predict_departure(&near, &law);
    double deviation =
        sqrt(off.variance + LEAST_DEVIATION * LEAST_DEVIATION * (1 + near.distances[0]));
    *times = xt_times_around(xt_cost_law_at(&law, &near.asked) * exp(off.mean),
                             exp(RANGE_IN_DEVIATIONS * deviation));
    times->samples = near.samples;
    if (!near.members[0].other_op && !how.unstalled)
        times->drift = xt_drift_of(&near.members[0].point->entry->stats);
    if (near.on_device) {
        times->mean_host_ns = predict_host_ns(&near, true);
        times->launch_ns = predict_host_ns(&near, false);
    }
    return NULL;
}
