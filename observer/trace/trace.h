/* The trace observer from the inside.
 *
 * Beginning and ending an op only notes times in a span. Spans are turned into text later and in
 * batches, so that little of that work lies between the ops on the timeline. */
#ifndef XT_TRACE_H
#define XT_TRACE_H

#include "libprofiler/model/backend.h"
#include "observer/spans/tracker.h"
#include "observer/trace/timeline.h"

#include <exectime/trace.h>

#include "libprofiler/base/thread.h"

typedef struct xt_trace_site {
    atomic_size_t holders; /* the observer, and each span that is not yet spare */
    xt_span_pool *pool;
    xt_op_name name;
    xt_slice slice;
    char texts[];
} xt_trace_site;

struct exectime_trace {
    xt_tracker tracker; /* first, so that its callbacks can find the trace */
    exectime_observer *observer;
    atomic_uint_fast64_t link_count;

    /* Guards the timeline, and no other lock is taken under it. A forked child never takes it, so
     * fork() need not wait for a write. */
    xt_mutex writing;
    xt_timeline *timeline;
};

/* sites.c */
exectime_status *xt_trace_prepare(void *user, const exectime_site_info *info, void **site);
void xt_trace_release(void *user, void *site);

#endif
