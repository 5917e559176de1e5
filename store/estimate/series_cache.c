#include "store/estimate/series_cache.h"

#include "libprofiler/base/error.h"

/* Without memory the index is dropped, and the next query builds it again. */
static void follow_addition(xt_series_watcher *watcher, const xt_entry *entry,
                            const xt_stats *stats)
{
    xt_size_index *index = &((xt_series_cache *)watcher)->size_index;
    exectime_status *status = index->size_count ? xt_size_index_add(index, entry, stats) : NULL;
    if (status)
        xt_size_index_release(index);
    exectime_status_free(status);
}

static void free_cache(xt_series_watcher *watcher)
{
    xt_series_cache *cache = (xt_series_cache *)watcher;
    xt_size_index_release(&cache->size_index);
    xt_shape_index_release(&cache->shape_index);
    free(cache->landmarks.points);
    free(cache);
}

exectime_status *xt_series_cache_of(xt_series *series, xt_series_cache **cache)
{
    *cache = (xt_series_cache *)series->watcher;
    if (*cache)
        return NULL;
    *cache = calloc(1, sizeof **cache);
    if (!*cache)
        return xt_no_memory();
    (*cache)->watcher = (xt_series_watcher){follow_addition, free_cache};
    series->watcher = &(*cache)->watcher;
    return NULL;
}

exectime_status *xt_series_size_index(xt_series *series, xt_size_index **index)
{
    xt_series_cache *cache;
    XT_TRY(xt_series_cache_of(series, &cache));
    *index = &cache->size_index;
    exectime_status *status = (*index)->size_count ? NULL : xt_size_index_build(*index, series);
    if (status)
        xt_size_index_release(*index);
    return status;
}

exectime_status *xt_series_shape_index(xt_series *series, const xt_shape_index **index)
{
    xt_series_cache *cache;
    XT_TRY(xt_series_cache_of(series, &cache));
    *index = &cache->shape_index;
    return xt_shape_index_update(&cache->shape_index, series);
}
