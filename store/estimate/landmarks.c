#include "store/estimate/landmarks.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

/* One for each power of two. */
static int range_of(const xt_entry *entry)
{
    return 63 - __builtin_clzll(entry->size | 1);
}

/* By the hash of the key, which favours no kind of shape. */
static bool is_preferred(const xt_entry *a, const xt_entry *b)
{
    if (a->hh.hashv != b->hh.hashv)
        return a->hh.hashv < b->hh.hashv;
    return a->size != b->size ? a->size < b->size : strcmp(a->shape, b->shape) < 0;
}

static exectime_status *offer(xt_landmarks *landmarks, const xt_entry *entry)
{
    XT_TRY(XT_RESERVE(landmarks->points, landmarks->capacity, landmarks->count + 1));
    xt_shape_point *at = landmarks->points;
    xt_shape_point *end = at + landmarks->count;
    while (at < end && range_of(at->entry) < range_of(entry))
        at++;
    if (at < end && range_of(at->entry) == range_of(entry))
        return is_preferred(entry, at->entry) ? xt_shape_point_of(entry, at) : NULL;
    xt_shape_point added;
    XT_TRY(xt_shape_point_of(entry, &added));
    memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
    *at = added;
    landmarks->count++;
    return NULL;
}

exectime_status *xt_landmarks_update(xt_landmarks *landmarks, const xt_series *series)
{
    const xt_entry *entry = landmarks->last_seen ? landmarks->last_seen->hh.next : series->entries;
    for (; entry; entry = entry->hh.next) {
        XT_TRY(offer(landmarks, entry));
        landmarks->last_seen = entry;
    }
    return NULL;
}
