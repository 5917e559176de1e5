/* The observer interface from the inside: the handles that wrap an observer's own pointers. */
#ifndef XT_OBSERVER_H
#define XT_OBSERVER_H

#include "libprofiler/base/fork.h"
#include "observer/index.h"

#include <exectime/observer.h>

/* What the library's own observers add to the public vtable. Each may be NULL. */
typedef struct xt_observer_extras {
    void (*note_foreign_site)(void *run);
    void *(*op_next)(void *run, void *token, void *site);
    /* In place of a site for each description. The op is unchecked, but can be described. */
    exectime_status *(*op_begin_unprepared)(void *run, exectime_backend *backend,
                                            const exectime_op *op, void **token);
} xt_observer_extras;

struct exectime_observer {
    exectime_observer_vtable vtable;
    xt_observer_extras extras;
    void *user;
    xt_index unprepared_sites;

    xt_lock lock; /* guards the rest, and additions to the index */
    exectime_site *sites;
    exectime_run *spare_runs;
    exectime_run *made_runs;
    struct xt_held_backend *backends;
};

struct exectime_site {
    exectime_observer *observer;
    void *own;
    exectime_site *prev;
    exectime_site *next;
};

struct exectime_run {
    exectime_observer *observer;
    void *own;
    exectime_run *next_spare;
    exectime_run *next_made;
};

/* Keeps a backend, which may be NULL, until the observer is freed. False without memory. */
bool xt_observer_hold_backend(exectime_observer *observer, exectime_backend *backend);

/* Prepares a site for a description that has been checked. */
exectime_status *xt_observer_add_site(exectime_observer *observer, const exectime_site_info *info,
                                      exectime_site **site);

/* exectime_observer_prepare, for arguments that are not NULL. */
exectime_status *xt_observer_prepare_op(exectime_observer *observer, exectime_backend *backend,
                                        const exectime_op *op, bool unprepared,
                                        exectime_site **site);

/* Tells a run, which may be NULL, that it has lost an op whose site is another observer's. */
void xt_run_note_foreign_site(exectime_run *run);

#endif
