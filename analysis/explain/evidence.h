/* What the rules judge a workload by. All times are those of one run that nothing disturbs, so that
 * a busy machine causes no finding. */
#ifndef XT_EVIDENCE_H
#define XT_EVIDENCE_H

#include "analysis/shared/op_kinds.h"
#include "libprofiler/base/arena.h"
#include "store/table.h"

/* The cost of one call, as the store's entries know it. They may come from any workload. */
typedef struct xt_known_call {
    UT_hash_handle hh;
    const xt_series_key *series;
    const xt_entry *entry;
    xt_op_kind kind;
    bool quantized;
    double ns;
    double mean_ns; /* over all the calls that share its key */
    double count;
    size_t index; /* from 0, for arrays beside the table */
    char key[];
} xt_known_call;

typedef struct xt_known_calls {
    xt_known_call *by_op;    /* by op, device, work and bytes */
    xt_known_call *in_float; /* the slowest float product of each kind, device and work */
    xt_arena arena;
} xt_known_calls;

/* Release them, after a failure too. */
exectime_status *xt_known_calls_of(const xt_table *table, xt_known_calls *calls);
void xt_known_calls_release(xt_known_calls *calls);

typedef struct xt_suspect {
    const xt_layer *layer;
    xt_op_kind kind;
    bool quantized;
    bool is_copy;
    bool on_accelerator;
    double ns;                     /* its self time */
    double calls;                  /* in a run */
    const xt_known_call *own;      /* its entry; NULL if it ran at several sizes */
    const xt_known_call *in_float; /* for a quantized product: the same work in float, or NULL */
} xt_suspect;

typedef struct xt_evidence {
    const xt_workload *workload;
    const xt_known_calls *known;
    xt_suspect *layers;
    size_t count;
    double ops_ns;
    double latency_ns; /* 0 if unknown */
    xt_arena *arena;
} xt_evidence;

exectime_status *xt_evidence_of(const xt_workload *workload, const xt_known_calls *known,
                                xt_arena *arena, xt_evidence *evidence);

#endif
