/* A profiler over a store in memory, with one fake backend called "npu". */
#ifndef OBSERVER_FIXTURE_H
#define OBSERVER_FIXTURE_H

#include "store/store.h"
#include "tests/observer/fake_timer.h"
#include "tests/support/support.h"

#include <exectime/profiler.h>

typedef struct fixture {
    fake_clock clock;
    exectime_backend *backend;
    exectime_store *store;
    exectime_profiler *profiler;
    exectime_observer *observer;
} fixture;

/* Loop tests over 0 and 1 to cover both kinds of timer. */
void fixture_open(fixture *f, int on_host, exectime_profiler_options options);
void fixture_close(fixture *f);

exectime_site *fixture_site(fixture *f, const char *name);
exectime_run *fixture_run(fixture *f);
exectime_token *fixture_begin(exectime_run *run, exectime_site *site);

/* An op that takes `ns`; and a whole run of just that. */
void fixture_op(fixture *f, exectime_run *run, exectime_site *site, int64_t ns);
void fixture_run_op(fixture *f, exectime_site *site, int64_t ns);

/* A site with a label, which may be NULL, and a work of 7. */
exectime_site *fixture_labelled_site(fixture *f, const char *name, const char *label);

/* The store's only workload, or NULL; and a layer's numbers, all zero if it has none. */
const xt_workload *fixture_workload(fixture *f);
xt_layer_stats fixture_layer(fixture *f, const char *label);

exectime_profiler_counts fixture_counts(fixture *f);

#define NO_OPTIONS ((exectime_profiler_options){0})

#endif
