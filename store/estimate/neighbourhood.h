/* The entries that the shape model fits for one query. */
#ifndef XT_NEIGHBOURHOOD_H
#define XT_NEIGHBOURHOOD_H

#include "store/estimate/device_law.h"
#include "store/estimate/times.h"

typedef struct xt_neighbourhood {
    size_t count;
    bool has_work;
    bool on_device;
    bool found_itself; /* the nearest entry is the query, as a profile would tell of it */
    uint64_t samples;
    xt_features query;
    xt_observation asked;                    /* only its terms */
    xt_neighbour members[XT_MAX_NEIGHBOURS]; /* nearest first */
    double distances[XT_MAX_NEIGHBOURS];     /* squared, in units */
    xt_observation observations[XT_MAX_NEIGHBOURS];
} xt_neighbourhood;

static inline double xt_in_units(int32_t squared_distance)
{
    return squared_distance / (double)(XT_FEATURE_UNIT * XT_FEATURE_UNIT);
}

/* The arguments are those of xt_shape_model_expect, and `near` starts as all zero. */
exectime_status *xt_gather_neighbourhood(const xt_shape_index *index, const xt_device_law *device,
                                         const exectime_op *op, xt_asking how,
                                         xt_neighbourhood *near);

#endif
