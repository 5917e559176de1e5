/* Going through a trace's spans by time, to find which op ran inside which, and in which run. */
#ifndef XT_CHROME_TIMELINE_H
#define XT_CHROME_TIMELINE_H

#include "importers/chrome/sorter.h"
#include "importers/chrome/span.h"
#include "store/stats.h"

/* Both sorters start as XT_SPANS_BY_TIME. */
typedef struct xt_chrome_timeline {
    int64_t slack_ns; /* how much later than its parent a child can seem to end */
    /* An op without kernels belongs to the device of the ops in it, if they have any. */
    bool parents_join_device;
    bool has_kernels;
    xt_sorter spans;
    /* Runs that were worked out from the spans. Each lasts until its last kernel ends, and the
     * range whose label it has, if any, labels no ops. */
    xt_sorter found_runs;
    xt_chrome_catalog catalog;
} xt_chrome_timeline;

int xt_trace_span_compare(const void *left, const void *right);
#define XT_SPANS_BY_TIME                                                                           \
    ((xt_sorter){.item_size = sizeof(xt_trace_span), .compare = xt_trace_span_compare})

/* A transfer counts for the end that is not the host. */
static inline xt_trace_device *xt_timed_device(const xt_trace_span *span)
{
    return span->destination && !span->device->has_kernels ? span->destination : span->device;
}

/* Runs are numbered from 1, in the order that they began. */
typedef struct xt_timed_run {
    uint64_t number;
    int64_t latency_ns;
    uint64_t ops; /* not counting those that took no time on their device */
} xt_timed_run;

typedef struct xt_timed_op {
    xt_trace_span span; /* with its whole label, and the device that it belongs to */
    xt_sample sample;
    uint64_t run;        /* 0 if it is in none */
    uint64_t runs_begun; /* before it */
    bool is_wrapper;     /* the ops in it did its work */
} xt_timed_op;

/* An op comes after those in it. */
typedef struct xt_chrome_timeline_visitor {
    exectime_status *(*op)(void *user, const xt_timed_op *op);
    exectime_status *(*run)(void *user, const xt_timed_run *run);
    void *user;
    /* May be NULL. For each kernel or copy of a run, with the op that got its time, and with the
     * part of `idle_ns` that lies in the run. */
    exectime_status *(*command)(void *user, const xt_timed_op *command, const xt_trace_op *op);
} xt_chrome_timeline_visitor;

/* May be called more than once. */
exectime_status *xt_chrome_timeline_visit(xt_chrome_timeline *timeline,
                                          const xt_chrome_timeline_visitor *visitor);

#endif
