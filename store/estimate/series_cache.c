#include "store/estimate/series_cache.h"

#include "libprofiler/base/error.h"
#include "store/estimate/size_index.h"

typedef struct xt_series_cache {
    xt_size_index size_index;
    xt_shape_index shape_index;
} xt_series_cache;

static void free_cache(xt_series_cache *cache)
{
    xt_size_index_release(&cache->size_index);
    xt_shape_index_release(&cache->shape_index);
    free(cache);
}

static xt_series_cache *cache_of(xt_series *series)
{
    if (!series->cache) {
        series->cache = calloc(1, sizeof *series->cache);
        series->free_cache = free_cache;
    }
    return series->cache;
}

exectime_status *xt_series_size_curve(xt_series *series, const xt_size_curve **curve)
{
    xt_series_cache *cache = cache_of(series);
    if (!cache)
        return xt_no_memory();
    *curve = &cache->size_index.curve;
    if (cache->size_index.changes == series->changes)
        return NULL;
    return xt_size_index_update(&cache->size_index, series);
}

exectime_status *xt_series_shape_index(xt_series *series, const xt_shape_index **index)
{
    xt_series_cache *cache = cache_of(series);
    if (!cache)
        return xt_no_memory();
    *index = &cache->shape_index;
    return xt_shape_index_update(&cache->shape_index, series);
}
