/* Which ops ran inside which, on one thread. Events come as they end, so children come first. */
#ifndef XT_ORT_NESTING_H
#define XT_ORT_NESTING_H

#include "importers/onnxruntime/event.h"

/* The ops that a later one may turn out to contain. All zero is empty. */
typedef struct xt_ort_nesting {
    struct xt_ort_sibling *siblings;
    size_t count;
    size_t capacity;
} xt_ort_nesting;

/* Gives the time of the op's children. That is exact up to 16,384 ops in a row; past that, to keep
 * memory bounded, it may be short by a thousandth of the op's own time. */
exectime_status *xt_ort_nesting_add(xt_ort_nesting *nesting, const xt_ort_span *op,
                                    int64_t *children_ns);

void xt_ort_nesting_release(xt_ort_nesting *nesting);

#endif
