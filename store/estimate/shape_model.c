/* Each query fits its own neighbours: a cost law for the trend, and a Gaussian process for how
 * their log times depart from it. Nothing fitted is kept, so nothing can go stale. */
#include "store/estimate/shape_model.h"

#include "libprofiler/base/saturate.h"
#include "libprofiler/model/op.h"
#include "store/estimate/cost_law.h"
#include "store/estimate/shape_view.h"

#include <math.h>

/* The squared distance at which two shapes' departures are half correlated, and at which a
 * neighbour counts a quarter in the law. */
#define REACH 9.0

/* Variances, beside 1 for the departure that nearby shapes share. */
#define NOISE 0.2
#define OWN_NOISE 0.02
#define VARIANT_OFFSET 0.5
#define SLOPE_WITHOUT_WORK 1.0

/* For the range, in log time. */
#define USUAL_DEPARTURE 0.3
#define USUAL_DEPARTURE_ENTRIES 2 /* how many entries that assumption is worth */
#define LEAST_DOUBT 0.05          /* also added for each unit of distance to the nearest entry */
#define RANGE_IN_DOUBTS 1.53      /* the 90th percentile of Student's t with 4 degrees of freedom */

typedef struct local_data {
    size_t count;
    bool has_work;
    bool on_device;
    bool self_time;
    bool found_itself; /* the nearest entry is the query, as a profile would tell of it */
    uint64_t samples;
    xt_features query;
    xt_observation asked; /* only its terms */
    const xt_shape_point *points[XT_MAX_NEIGHBOURS];
    double distances[XT_MAX_NEIGHBOURS]; /* squared */
    xt_observation observations[XT_MAX_NEIGHBOURS];
} local_data;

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

static double in_units(int32_t squared_distance)
{
    return squared_distance / (double)(XT_FEATURE_UNIT * XT_FEATURE_UNIT);
}

static double at_least_one(uint64_t count)
{
    return count ? (double)count : 1;
}

/* Elements stand in for what is not known. */
static xt_observation observe(uint64_t work, uint64_t size, uint64_t elements)
{
    size = size ? size : elements;
    work = work ? work : elements ? elements : size;
    return (xt_observation){.terms = {at_least_one(work), at_least_one(size), 1}};
}

/* An entry that lacks what the query's work is counted from, a window or the filters, may hold the
 * elements that stood in for it. */
static bool has_like_work(const xt_shape_point *point, const exectime_op *op)
{
    bool tells_less = point->input_count < op->input_count || (op->variant && !point->has_variant);
    return point->entry->work && !(tells_less && point->entry->work == point->elements);
}

static void gather(const xt_shape_index *index, const exectime_op *op, local_data *data)
{
    xt_shape_view view;
    xt_shape_view_choose(index, op, &view);
    const xt_neighbours *nearest = &view.nearest;
    data->query = view.features;
    data->found_itself = !view.is_whole && !nearest->items[0].distance;
    /* Work and elements are different measures, so a fit uses only one of them. */
    bool is_counted = op->work != xt_largest_tensor_elements(op);
    for (size_t i = 0; op->work && i < nearest->count; i++) {
        const xt_shape_point *point = nearest->items[i].point;
        data->has_work |= is_counted ? has_like_work(point, op) : point->entry->work > 0;
    }
    data->asked = observe(data->has_work ? op->work : 0, view.size, view.elements);
    for (size_t i = 0; i < nearest->count; i++) {
        const xt_shape_point *point = nearest->items[i].point;
        const xt_entry *entry = point->entry;
        if (data->has_work && !entry->work)
            continue;
        size_t place = data->count++;
        data->points[place] = point;
        data->distances[place] = in_units(nearest->items[i].distance);
        double closeness = (REACH + data->distances[0]) / (REACH + data->distances[place]);
        xt_observation *seen = &data->observations[place];
        *seen = observe(data->has_work ? entry->work : 0, entry->size, point->elements);
        seen->ns = fmax(xt_typical_ns(&entry->stats, data->self_time), 1);
        seen->weight = closeness * closeness;
        data->samples = xt_add_count(data->samples, entry->stats.count);
        data->on_device |= entry->stats.host_ns != entry->stats.total_ns;
    }
}

static double covariance(const xt_features *a, const xt_features *b, double distance)
{
    return REACH / (REACH + distance) + (a->variant == b->variant ? VARIANT_OFFSET : 0);
}

/* Without work the law misses costs such as m·n·k, so the process also gets a slope along each
 * feature. Those are logarithms, which makes it a power law. */
static void fill_rows(const local_data *data, const double law[XT_TERM_COUNT], row *rows)
{
    double slope = data->has_work ? 0 : SLOPE_WITHOUT_WORK;
    for (size_t i = 0; i < data->count; i++) {
        const xt_features *own = &data->points[i]->features;
        for (size_t k = 0; k <= i; k++) {
            const xt_features *other = &data->points[k]->features;
            double distance = in_units(xt_features_distance(own, other));
            double product = (data->distances[i] + data->distances[k] - distance) / 2;
            rows[k].at[i] = covariance(own, other, distance) + slope * product;
        }
        const xt_observation *seen = &data->observations[i];
        double off = log(seen->ns / xt_sum_of_terms(law, seen->terms));
        rows[i].at[DEPARTURE] = off;
        rows[i].at[WITH_QUERY] = covariance(own, &data->query, data->distances[i]);
        /* A time far from the law, such as a lone cold run, is believed less. */
        rows[i].at[i] +=
            data->found_itself && data->distances[i] == 0 ? OWN_NOISE : NOISE * (1 + off * off);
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
static departure predict_departure(const local_data *data, const double law[XT_TERM_COUNT])
{
    row rows[XT_MAX_NEIGHBOURS] = {0};
    fill_rows(data, law, rows);
    departure off = {0, covariance(&data->query, &data->query, 0) + NOISE};
    double surprise = USUAL_DEPARTURE_ENTRIES * USUAL_DEPARTURE * USUAL_DEPARTURE;
    for (size_t i = 0; i < data->count; i++) {
        const double *pivot = rows[i].at;
        double inverse = 1 / pivot[i];
        off.mean += pivot[WITH_QUERY] * pivot[DEPARTURE] * inverse;
        off.variance -= pivot[WITH_QUERY] * pivot[WITH_QUERY] * inverse;
        surprise += pivot[DEPARTURE] * pivot[DEPARTURE] * inverse;
        for (size_t below = i + 1; below < data->count; below++)
            subtract_row(&rows[below], &rows[i], pivot[below] * inverse, below);
    }
    off.variance *= surprise / (double)(data->count - 1 + USUAL_DEPARTURE_ENTRIES);
    return off;
}

static int64_t whole_ns(double ns)
{
    return ns > 1 ? xt_ns_from_double(ns + 0.5) : 1;
}

/* Launching usually costs the same at any size, but a blocking call does not. */
static int64_t predict_host_ns(local_data *data, bool mean)
{
    static const double launch_shares[XT_TERM_COUNT] = {[XT_TERM_FIXED] = 1};
    for (size_t i = 0; i < data->count; i++) {
        const xt_stats *stats = &data->points[i]->entry->stats;
        int64_t ns = mean ? stats->host_ns / (int64_t)stats->count : xt_stats_host_median(stats);
        data->observations[i].ns = at_least_one((uint64_t)ns);
    }
    double law[XT_TERM_COUNT];
    xt_cost_law_fit(data->observations, data->count, launch_shares, law);
    return whole_ns(xt_sum_of_terms(law, data->asked.terms));
}

xt_times xt_shape_model_expect(const xt_shape_index *index, const exectime_op *op, bool self_time)
{
    static const double usual_shares[XT_TERM_COUNT] = {[XT_TERM_WORK] = 0.6, [XT_TERM_BYTES] = 0.4};
    local_data data = {.self_time = self_time};
    gather(index, op, &data);
    double law[XT_TERM_COUNT];
    xt_cost_law_fit(data.observations, data.count, usual_shares, law);
    departure off = predict_departure(&data, law);
    double ns = xt_sum_of_terms(law, data.asked.terms) * exp(off.mean);
    double doubt = sqrt(off.variance + LEAST_DOUBT * LEAST_DOUBT * (1 + data.distances[0]));
    double spread = exp(RANGE_IN_DOUBTS * doubt);
    return (xt_times){
        .ns = whole_ns(ns),
        .low_ns = whole_ns(ns / spread),
        .high_ns = whole_ns(ns * spread),
        .mean_host_ns = data.on_device ? predict_host_ns(&data, true) : whole_ns(ns),
        .launch_ns = data.on_device ? predict_host_ns(&data, false) : 0,
        .samples = data.samples,
        .drift = xt_drift_of(&data.points[0]->entry->stats),
    };
}
