#include "store/estimate/other_ops.h"

#include "store/estimate/series_cache.h"

#include <math.h>

/* Squared distances, beside 16 for a word that marks another algorithm. */
#define RELATED_OP 4
#define UNRELATED_OP 20

#define MOST_OF_ONE_OP 3

static const char *without_namespace(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

/* By the share of the shorter name's pairs of letters that the other has too, which is high for
 * Conv and FusedConv, mm and addmm, or group_norm and layer_norm. */
static double unlikeness_of_names(const char *a, const char *b)
{
    a = without_namespace(a);
    b = without_namespace(b);
    bool a_is_shorter = strlen(a) <= strlen(b);
    const char *shorter = a_is_shorter ? a : b;
    size_t pairs = 0;
    size_t shared = 0;
    for (; shorter[pairs] && shorter[pairs + 1]; pairs++) {
        const char pair[] = {shorter[pairs], shorter[pairs + 1], '\0'};
        shared += strstr(a_is_shorter ? b : a, pair) != NULL;
    }
    double share = pairs ? (double)shared / (double)pairs : 0;
    return UNRELATED_OP - (UNRELATED_OP - RELATED_OP) * share * share;
}

/* It tells a product from an elementwise op on the same tensors. */
static double log_work_per_element(uint64_t work, uint64_t elements)
{
    return elements && work > elements ? log((double)work / (double)elements) : 0;
}

static void offer_series(const xt_series *series, double unlike, double intensity,
                         const xt_features *query, xt_neighbours *nearest)
{
    const xt_landmarks *landmarks = &((const xt_series_cache *)series->watcher)->landmarks;
    xt_neighbours best;
    best.count = 0;
    for (size_t i = 0; i < landmarks->count; i++) {
        const xt_shape_point *point = &landmarks->points[i];
        if (!xt_shows_the_device(point))
            continue;
        double gap = intensity - log_work_per_element(point->entry->work, point->elements);
        int32_t unlikeness = (int32_t)((unlike + gap * gap) * XT_FEATURE_UNIT * XT_FEATURE_UNIT);
        int32_t distance = xt_features_distance(query, &point->features);
        if (distance <= INT32_MAX - unlikeness)
            xt_neighbours_offer(&best,
                                (xt_neighbour){point, distance + unlikeness, unlikeness, series});
    }
    for (size_t i = 0; i < best.count && i < MOST_OF_ONE_OP; i++)
        xt_neighbours_offer(nearest, best.items[i]);
}

void xt_offer_other_ops(const xt_device_law *device, const exectime_op *op, uint64_t work,
                        const xt_features *query, xt_neighbours *nearest)
{
    double intensity = log_work_per_element(work, xt_largest_tensor_elements(op));
    for (const xt_series *series = device->first; series;
         series = ((const xt_series_cache *)series->watcher)->next_on_device) {
        const xt_series_key *key = &series->key;
        if (key->quantized != op->quantized || strcmp(key->name, op->name) != 0)
            offer_series(series, unlikeness_of_names(key->name, op->name), intensity, query,
                         nearest);
    }
}
