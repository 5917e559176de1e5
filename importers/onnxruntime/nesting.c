#include "importers/onnxruntime/nesting.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

#include <stdlib.h>

#define EXACT_SIBLINGS 16384
#define AGE_PARTS 1024

/* One op, or several in a row. */
typedef struct xt_ort_sibling {
    int64_t start_ns;
    int64_t end_ns;
    int64_t busy_ns;
} sibling;

/* Joins neighbours that together span a tiny part of their age. Any parent that starts among them
 * is at least as long as that age. */
static void join_old_siblings(xt_ort_nesting *nesting, int64_t now_ns)
{
    sibling *joined = nesting->siblings;
    for (size_t i = 1; i < nesting->count; i++) {
        sibling next = nesting->siblings[i];
        if (next.end_ns - joined->start_ns <= (now_ns - next.end_ns) / AGE_PARTS)
            *joined =
                (sibling){joined->start_ns, next.end_ns, xt_add_ns(joined->busy_ns, next.busy_ns)};
        else
            *++joined = next;
    }
    nesting->count = (size_t)(joined - nesting->siblings) + 1;
}

static exectime_status *make_room(xt_ort_nesting *nesting, int64_t now_ns)
{
    if (nesting->count < nesting->capacity)
        return NULL;
    if (nesting->count >= EXACT_SIBLINGS)
        join_old_siblings(nesting, now_ns);
    /* A quarter must be free, or the next joining would come too soon. */
    return XT_RESERVE(nesting->siblings, nesting->capacity,
                      nesting->count + nesting->count / 3 + 1);
}

exectime_status *xt_ort_nesting_add(xt_ort_nesting *nesting, const xt_ort_span *op,
                                    int64_t *children_ns)
{
    *children_ns = 0;
    for (; nesting->count; nesting->count--) {
        const sibling *last = &nesting->siblings[nesting->count - 1];
        if (last->start_ns < op->start_ns)
            break;
        /* A start and a duration are each cut to microseconds, so a child can seem to end late. */
        if (last->end_ns - XT_MICROSECOND <= op->end_ns)
            *children_ns = xt_add_ns(*children_ns, last->busy_ns);
    }
    XT_TRY(make_room(nesting, op->end_ns));
    nesting->siblings[nesting->count++] =
        (sibling){op->start_ns, op->end_ns, op->end_ns - op->start_ns};
    return NULL;
}

void xt_ort_nesting_release(xt_ort_nesting *nesting)
{
    free(nesting->siblings);
    *nesting = (xt_ort_nesting){0};
}
