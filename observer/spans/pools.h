/* A span times one op. Spans are made as they are needed, each with a timer from its backend, and
 * used again. */
#ifndef XT_POOLS_H
#define XT_POOLS_H

#include "libprofiler/base/hash.h"
#include "observer/spans/losses.h"
#include "observer/spans/runs.h"

#include <exectime/backend.h>

#define XT_MAX_SUBJECT_BYTES ((UINT64_C(1) << 44) - 1)
#define XT_MAX_PAIR_NUMBER ((1U << 20) - 1)

/* What is being timed. All but the name is the observer's own. Each op copies it twice, so it is
 * kept to four words. */
typedef struct xt_subject {
    const xt_op_name *name;
    const void *detail;
    uint64_t work;
    uint64_t pair_number : 20; /* 0 for none. Reading it from `detail` would miss the cache */
    uint64_t bytes : 44;
} xt_subject;

typedef struct xt_span_pool {
    bool is_steady; /* its timer is not called: the span holds a reading of the ticks */
    size_t number;
    exectime_timer_vtable timer;
    const exectime_backend *backend;
    struct xt_span *spare; /* these two are guarded by the pools' lock */
    bool has_made_a_timer;
    UT_hash_handle hh;
} xt_span_pool;

typedef struct xt_span {
    xt_subject subject;
    xt_span_pool *pool;
    struct xt_lane *lane;   /* NULL unless it is open */
    struct xt_span *parent; /* the op around this one, while both are open */
    struct xt_span *next;   /* in a list of spare, stopped or pending spans */
    int64_t began;          /* ticks in a steady pool, and nanoseconds in a device's */
    int64_t nested_ns;
    uint64_t first_body; /* the number of the first run that began inside it, or 0 */
    bool is_wanted;      /* it is to give a sample */
    bool on_counter;     /* it is timed by the processor's counter */

    void *timer;
    int64_t host_ns;
    int64_t ns;

    /* For device timers alone. */
    xt_run *run;               /* held */
    struct xt_span *container; /* the op around this one whose reading includes this one's */
    atomic_size_t holds;       /* its own reading and those that it contains, while unfinished */
    uint64_t arrival;          /* grows with each span that reaches the pending list */

    struct xt_span *next_made;
} xt_span;

typedef struct xt_pools {
    size_t span_size;            /* of a struct that begins with an xt_span */
    void (*made)(xt_span *span); /* may be NULL */
    xt_span_pool inherited;      /* in a forked child, has the spans with its parent's timers */
    xt_lock lock;                /* guards the rest */
    xt_span_pool *by_backend;
    xt_span *made_spans;
} xt_pools;

extern const exectime_timer_vtable xt_idle_timer; /* calls nothing, and is always done */

void xt_pools_init(xt_pools *pools, size_t span_size, void (*made)(xt_span *span));
void xt_pools_release(xt_pools *pools);

/* For a forked child, which has one thread. Spans that are open or stopped end as normal but give
 * no sample, and no device's timer that the parent made is ever called again. */
void xt_pools_disown(xt_pools *pools);

/* The first timer that is given for a backend is the one kept. */
exectime_status *xt_pools_find(xt_pools *pools, const exectime_backend *backend,
                               const exectime_timer_vtable *timer, xt_span_pool **pool);

/* Both deal in lists, so that one lock serves many ops. The first gives at least one span. */
exectime_status *xt_spans_take(xt_pools *pools, xt_span_pool *pool, xt_span **spans);
void xt_spans_give_back(xt_pools *pools, xt_span *spans);

/* The span will give no sample. That counts as a loss if it was to give one. */
void xt_span_lose(xt_span *span, xt_losses *losses, xt_loss kind, const char *cause);

/* Polls its timer into span->ns, and returns false while that is unfinished. A reading that cannot
 * be trusted is lost, with a time of 0. */
bool xt_span_poll(xt_span *span, xt_losses *losses);

#endif
