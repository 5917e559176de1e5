/* Whether a workload's runs got slower, once what the machine did to them is taken out. */
#ifndef XT_LATENCY_CHANGE_H
#define XT_LATENCY_CHANGE_H

#include "analysis/compare/compare.h"

typedef struct xt_latency_change {
    xt_change_kind kind; /* never XT_MINOR */
    bool too_noisy;      /* why it is XT_UNJUDGED, if not for too few runs */
    bool slow_tail;      /* it is a regression, though the median is not */
    bool by_machine;     /* it moved past the threshold, and the machine's speed explains that */
    /* The medians without waits for a core, or with them where they cannot be taken off. -1 for a
     * side that has no runs. */
    double old_ns;
    double new_ns;
    double lost_ns;  /* the lesser of the loss as measured and at equal speeds of the machine */
    double slowdown; /* how much slower the machine was the second time; 1 if unknown */
    /* How much the machine's speed varied within a side; at least 1. Each op feels that in its own
     * way, so a part must slow down by this much more to count. */
    double unsteadiness;
    bool gauged; /* both sides know their conditions */
    bool busy;   /* ops waited for a core on some side */
} xt_latency_change;

xt_latency_change xt_judge_latency(const xt_workload *before, const xt_workload *after,
                                   double factor);

/* Where the runs are known without their waits, a part cannot lose much more than they do. */
static inline bool xt_run_bears_out(const xt_latency_change *run, double lost_ns)
{
    bool is_known = run->gauged && run->kind != XT_UNJUDGED;
    return !run->too_noisy && (!is_known || run->slow_tail || run->lost_ns >= lost_ns / 2);
}

#endif
