#include "store/estimate/size_index.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

/* Sets the point of the entries of one size, which begin at `*at`, and moves past them. */
static exectime_status *summarise_size(xt_size_index *index, size_t *at)
{
    uint64_t size = index->sorted[*at]->size;
    xt_stats merged = {0};
    exectime_status *status = NULL;
    for (; !status && *at < index->entry_count && index->sorted[*at]->size == size; ++*at)
        status = xt_stats_merge(&merged, &index->sorted[*at]->stats);
    if (!status)
        status = xt_size_curve_set(&index->curve, size, &merged);
    xt_stats_release(&merged);
    return status;
}

static int compare_sizes(const void *left, const void *right)
{
    uint64_t a = (*(const xt_entry *const *)left)->size;
    uint64_t b = (*(const xt_entry *const *)right)->size;
    return (a > b) - (a < b);
}

static exectime_status *rebuild(xt_size_index *index, const xt_series *series)
{
    index->entry_count = index->curve.count = 0;
    for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
        index->sorted[index->entry_count++] = entry;
    qsort(index->sorted, index->entry_count, sizeof(const xt_entry *), compare_sizes);
    for (size_t at = 0; at < index->entry_count;)
        XT_TRY(summarise_size(index, &at));
    return NULL;
}

static size_t first_of_size(const xt_size_index *index, uint64_t size)
{
    size_t first = 0;
    for (size_t end = index->entry_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (index->sorted[middle]->size < size)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static exectime_status *redo_entry(xt_size_index *index, const xt_entry *entry)
{
    size_t first = first_of_size(index, entry->size);
    size_t at = first;
    while (at < index->entry_count && index->sorted[at] != entry &&
           index->sorted[at]->size == entry->size)
        at++;
    if (at == index->entry_count || index->sorted[at] != entry) {
        memmove(&index->sorted[at + 1], &index->sorted[at],
                (index->entry_count++ - at) * sizeof(const xt_entry *));
        index->sorted[at] = entry;
    }
    return summarise_size(index, &first);
}

exectime_status *xt_size_index_update(xt_size_index *index, const xt_series *series)
{
    XT_TRY(XT_RESERVE(index->sorted, index->entry_capacity, HASH_COUNT(series->entries) + 1));
    if (series->changes - index->changes > XT_RECENT_CHANGES) {
        XT_TRY(rebuild(index, series));
        index->changes = series->changes;
    }
    for (; index->changes < series->changes; index->changes++)
        XT_TRY(redo_entry(index, series->recently_changed[index->changes % XT_RECENT_CHANGES]));
    return NULL;
}

void xt_size_index_release(xt_size_index *index)
{
    xt_size_curve_release(&index->curve);
    free(index->sorted);
}
