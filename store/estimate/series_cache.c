#include "store/estimate/series_cache.h"

#include "libprofiler/base/error.h"

typedef struct series_cache {
    xt_series_watcher watcher;
    xt_size_index size_index; /* empty until it is asked for */
    xt_shape_index shape_index;
} series_cache;

/* Without memory the index is dropped, and the next query builds it again. */
static void follow_addition(xt_series_watcher *watcher, const xt_entry *entry,
                            const xt_stats *stats)
{
    xt_size_index *index = &((series_cache *)watcher)->size_index;
    exectime_status *status = index->size_count ? xt_size_index_add(index, entry, stats) : NULL;
    if (status)
        xt_size_index_release(index);
    exectime_status_free(status);
}

static void free_cache(xt_series_watcher *watcher)
{
    series_cache *cache = (series_cache *)watcher;
    xt_size_index_release(&cache->size_index);
    xt_shape_index_release(&cache->shape_index);
    free(cache);
}

static series_cache *cache_of(xt_series *series)
{
    if (!series->watcher) {
        series_cache *cache = calloc(1, sizeof *cache);
        if (!cache)
            return NULL;
        cache->watcher = (xt_series_watcher){follow_addition, free_cache};
        series->watcher = &cache->watcher;
    }
    return (series_cache *)series->watcher;
}

exectime_status *xt_series_size_index(xt_series *series, xt_size_index **index)
{
    series_cache *cache = cache_of(series);
    if (!cache)
        return xt_no_memory();
    *index = &cache->size_index;
    exectime_status *status = (*index)->size_count ? NULL : xt_size_index_build(*index, series);
    if (status)
        xt_size_index_release(*index);
    return status;
}

exectime_status *xt_series_shape_index(xt_series *series, const xt_shape_index **index)
{
    series_cache *cache = cache_of(series);
    if (!cache)
        return xt_no_memory();
    *index = &cache->shape_index;
    return xt_shape_index_update(&cache->shape_index, series);
}
