#include "store/estimate/device_law.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "store/estimate/times.h"

#include <math.h>

/* Before any op is seen: 100 G multiply-adds and 30 GB a second, and 2 µs for each op, all of which
 * may be off by orders of magnitude. */
static const xt_cost_prior typical_device = {{{1 / 100.0, 1 / 30.0, 2000}}, {2, 2, 3}, 3};

/* Even the op that comes nearest to the peak rate does not spend all its time computing. */
#define MOST_COMPUTING 0.8

typedef struct survey {
    xt_series **series;
    size_t series_count;
    size_t series_capacity;
    xt_observation *seen;
    size_t count;
    size_t capacity;
} survey;

static int compare_series(const void *left, const void *right)
{
    return xt_series_key_compare(&(*(xt_series *const *)left)->key,
                                 &(*(xt_series *const *)right)->key);
}

/* In the order of their keys, so that rounding cannot depend on the order in which they came. */
static exectime_status *list_series(survey *self, xt_table *table, const xt_series_key *like)
{
    for (xt_series *series = table->series; series; series = series->hh.next) {
        if (!xt_series_is_op_on(series, like->backend, like->device))
            continue;
        XT_TRY(xt_array_reserve(&self->series, &self->series_capacity, self->series_count + 1,
                                sizeof(xt_series *)));
        self->series[self->series_count++] = series;
    }
    if (self->series_count)
        qsort(self->series, self->series_count, sizeof(xt_series *), compare_series);
    return NULL;
}

bool xt_shows_the_device(const xt_shape_point *point)
{
    return xt_self_share(&point->entry->stats) >= 0.5 && (point->entry->size || point->elements);
}

static exectime_status *observe_series(survey *self, xt_series *series)
{
    xt_series_cache *cache;
    XT_TRY(xt_series_cache_of(series, &cache));
    XT_TRY(xt_landmarks_update(&cache->landmarks, series));
    XT_TRY(XT_RESERVE(self->seen, self->capacity, self->count + cache->landmarks.count));
    for (size_t i = 0; i < cache->landmarks.count; i++) {
        const xt_shape_point *point = &cache->landmarks.points[i];
        if (!xt_shows_the_device(point))
            continue;
        xt_observation *seen = &self->seen[self->count++];
        *seen = xt_observe(point->entry->work, point->entry->size, point->elements);
        seen->ns = fmax(
            xt_median_ns(&point->entry->stats, (xt_asking){.self_time = true, .unstalled = true}),
            1);
        seen->weight = 1;
    }
    return NULL;
}

/* Most ops are far below the peak rate, and would pull a fit of it down. */
static xt_cost_law fit(const xt_observation *seen, size_t count)
{
    xt_cost_law law = xt_cost_law_fit(seen, count, &typical_device);
    double *ns_per_work = &law.coefficients[XT_TERM_WORK];
    for (size_t i = 0; i < count; i++)
        if (seen[i].terms[XT_TERM_WORK] > seen[i].terms[XT_TERM_BYTES])
            *ns_per_work =
                fmin(*ns_per_work, MOST_COMPUTING * seen[i].ns / seen[i].terms[XT_TERM_WORK]);
    return law;
}

/* Every op of the device gets the law, as any may be asked about next. */
static exectime_status *refit(survey *self, exectime_store *store, const xt_series_key *like)
{
    XT_TRY(list_series(self, &store->table, like));
    for (size_t i = 0; i < self->series_count; i++)
        XT_TRY(observe_series(self, self->series[i]));
    xt_cost_law law = fit(self->seen, self->count);
    for (size_t i = 0; i < self->series_count; i++) {
        xt_series_cache *cache = (xt_series_cache *)self->series[i]->watcher;
        cache->device_law = (xt_device_law){law, self->series[0]};
        cache->next_on_device = i + 1 < self->series_count ? self->series[i + 1] : NULL;
        cache->store_changes = atomic_load(&store->changes);
    }
    return NULL;
}

exectime_status *xt_device_law_of(exectime_store *store, xt_series *series,
                                  const xt_device_law **law)
{
    xt_series_cache *cache;
    XT_TRY(xt_series_cache_of(series, &cache));
    *law = &cache->device_law;
    if (cache->device_law.first && cache->store_changes == atomic_load(&store->changes))
        return NULL;
    survey self = {0};
    exectime_status *status = refit(&self, store, &series->key);
    free(self.series);
    free(self.seen);
    return status;
}
