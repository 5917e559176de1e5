/* The calls that an executor makes around its ops, and the interface for observers of your own.
 *
 * A NULL observer, run, site or token makes a call do nothing, so an executor needs no branches.
 *
 * Defining EXECTIME_DISABLE compiles away an executor's calls: exectime_observer_prepare,
 * _prepare_transfer, _release, and all that begin with exectime_observer_run_ or _op_. They
 * succeed, give NULL handles and do not evaluate their other arguments. Every other function
 * remains and needs the library. To link without it, put your own
 * `#ifndef EXECTIME_DISABLE` around making and freeing backends, stores and observers, flushing,
 * saving, and the exectime_status_* calls that handle a prepare's error. */
#ifndef EXECTIME_OBSERVER_H
#define EXECTIME_OBSERVER_H

#include <exectime/backend.h>
#include <exectime/op.h>
#include <exectime/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any thread may call an observer, and several at once. */
typedef struct exectime_observer exectime_observer;
/* One node on one backend, as one observer knows it. */
typedef struct exectime_site exectime_site;
/* One inference, with the ops of its loops and subgraphs. Runs may overlap, and the ops of a run
 * may be on several threads. */
typedef struct exectime_run exectime_run;
/* An op that has begun. */
typedef struct exectime_token exectime_token;

#ifndef EXECTIME_DISABLE

/* Once for each node. The site belongs to the observer, and lasts until it is released or the
 * observer is freed. Fails if the observer needs a timer and the backend has none. */
EXECTIME_API exectime_status *exectime_observer_prepare(exectime_observer *observer,
                                                        exectime_backend *backend,
                                                        const exectime_op *op,
                                                        exectime_site **site);

/* The same for a copy between backends, timed with the timer of `timed_by`. Its size is bytes in
 * plus bytes out: twice the tensor's, unless the copy converts it. */
EXECTIME_API exectime_status *
exectime_observer_prepare_transfer(exectime_observer *observer, exectime_backend *from,
                                   exectime_backend *to, exectime_backend *timed_by, uint64_t size,
                                   bool quantized, exectime_site **site);

/* For a model that is unloaded while the observer lives on. No op may be open at the site. */
EXECTIME_API void exectime_observer_release(exectime_observer *observer, exectime_site *site);

/* Sets *run to NULL if this run is not observed. */
EXECTIME_API void exectime_observer_run_begin(exectime_observer *observer, exectime_run **run);

/* After all of the run's ops have ended, from any thread. Never waits for a device. */
EXECTIME_API void exectime_observer_run_end(exectime_run *run);

/* In place of run_end, for a run that failed. Its ops may still be open. A profiler keeps nothing
 * of the run, not even the ops that had ended, unless they have gone to the store already: past
 * 65,536 ops in the run, or 524,288 in all that are unfinished. */
EXECTIME_API void exectime_observer_run_cancel(exectime_run *run);

/* An op ends on the thread where it began. One that begins inside another is its child, and must
 * end first. Neither call waits or fails: an observer keeps count of what it could not time.
 * The site must be of the run's own observer, not of its member or its group: a profiler or trace
 * reports any other op as dropped. */
EXECTIME_API void exectime_observer_op_begin(exectime_run *run, exectime_site *site,
                                             exectime_token **token);
EXECTIME_API void exectime_observer_op_end(exectime_run *run, exectime_token *token);

/* In place of op_end, for an op that failed. A profiler keeps no sample and reports no loss. For
 * the layer's time per run, the call counts as a typical one. */
EXECTIME_API void exectime_observer_op_cancel(exectime_run *run, exectime_token *token);

/* op_end of *token, which may be NULL, then op_begin at `site`. For back-to-back ops on the CPU, a
 * profiler reads the clock once for both. End the last op with op_end. */
EXECTIME_API void exectime_observer_op_next(exectime_run *run, exectime_site *site,
                                            exectime_token **token);

/* op_begin for a graph that changes on every run. A profiler counts warm-up by backend, name and
 * label, so keep the label the same from run to run. An observer of your own gets a site for each
 * different description. After an error *token is NULL, and the run can go on. */
EXECTIME_API exectime_status *exectime_observer_op_begin_unprepared(exectime_run *run,
                                                                    exectime_backend *backend,
                                                                    const exectime_op *op,
                                                                    exectime_token **token);

/* Counts one of the backend's events (a cl_event for OpenCL) towards an open op, from any thread:
 * for work that another thread enqueued. The caller keeps its own reference to the event. */
EXECTIME_API void exectime_observer_op_credit(exectime_run *run, exectime_token *token,
                                              void *event);

#else

static inline exectime_status *exectime_disabled_(int ignored, ...)
{
    (void)ignored;
    return NULL;
}
/* The arguments count as used, but are not evaluated. */
#define EXECTIME_IGNORE_(...) ((void)(0 && exectime_disabled_(0, __VA_ARGS__)))
#define EXECTIME_SET_NULL_(result, ...) ((void)(*(result) = NULL), EXECTIME_IGNORE_(__VA_ARGS__))
#define EXECTIME_SUCCEED_(...) (EXECTIME_SET_NULL_(__VA_ARGS__), exectime_disabled_(0))

#define exectime_observer_prepare(observer, backend, op, site)                                     \
    EXECTIME_SUCCEED_(site, observer, backend, op)
#define exectime_observer_prepare_transfer(observer, from, to, timed_by, size, quantized, site)    \
    EXECTIME_SUCCEED_(site, observer, from, to, timed_by, size, quantized)
#define exectime_observer_release(observer, site) EXECTIME_IGNORE_(observer, site)
#define exectime_observer_run_begin(observer, run) EXECTIME_SET_NULL_(run, observer)
#define exectime_observer_run_end(run) EXECTIME_IGNORE_(run)
#define exectime_observer_run_cancel(run) EXECTIME_IGNORE_(run)
#define exectime_observer_op_begin(run, site, token) EXECTIME_SET_NULL_(token, run, site)
#define exectime_observer_op_end(run, token) EXECTIME_IGNORE_(run, token)
#define exectime_observer_op_cancel(run, token) EXECTIME_IGNORE_(run, token)
#define exectime_observer_op_next(run, site, token) EXECTIME_SET_NULL_(token, run, site)
#define exectime_observer_op_begin_unprepared(run, backend, op, token)                             \
    EXECTIME_SUCCEED_(token, run, backend, op)
#define exectime_observer_op_credit(run, token, event) EXECTIME_IGNORE_(run, token, event)

#endif

/* What an observer is asked to prepare. The backends last as long as the observer; the rest lasts
 * for the call. */
typedef struct exectime_site_info {
    size_t struct_size;
    bool unprepared;       /* from op_begin_unprepared: the same node may return with other sizes */
    const exectime_op *op; /* size and quantized are filled in; "transfer" for a transfer */
    const char *shape;     /* the tensors and variant as a store shows them, or NULL */
    exectime_backend *backend;  /* where the op runs, or the transfer's source */
    exectime_backend *to;       /* the transfer's destination; NULL for an op */
    exectime_backend *timed_by; /* whose timer times it */
} exectime_site_info;

/* Sites, runs and tokens are pointers of your choice, handed back to you. Calls arrive on the
 * executor's threads, by the rules above. */
typedef struct exectime_observer_vtable {
    size_t struct_size;
    exectime_status *(*prepare)(void *user, const exectime_site_info *info, void **site);
    void *(*run_begin)(void *user);           /* NULL skips the run */
    void *(*op_begin)(void *run, void *site); /* NULL skips the op */
    void (*op_end)(void *run, void *token);

    /* The rest may be NULL. */

    void (*run_end)(void *run);
    void (*op_credit)(void *run, void *token, void *event);
    void (*release)(void *user, void *site);   /* once for every site, before `destroy` */
    void (*destroy)(void *user);               /* never if making the observer failed */
    void (*op_cancel)(void *run, void *token); /* if NULL, op_end is called */
    void (*run_cancel)(void *run);             /* if NULL, run_end is called */
} exectime_observer_vtable;

/* An observer of your own. The vtable is copied. */
EXECTIME_API exectime_status *exectime_observer_new(const exectime_observer_vtable *vtable,
                                                    void *user, exectime_observer **observer);

/* One observer that passes every call to several, which must outlive it. Ops begin in the given
 * order and end in reverse, so the last member's times include none of the others' work. */
EXECTIME_API exectime_status *exectime_observer_group_new(exectime_observer *const *members,
                                                          size_t count, exectime_observer **group);

/* For observers made by the two calls above, once all their runs have ended. */
EXECTIME_API void exectime_observer_free(exectime_observer *observer);

#ifdef __cplusplus
}
#endif

#endif
