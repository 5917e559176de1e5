/* Adding runs that you timed yourself, many at once: their latency, their ops and their metrics. */
#ifndef EXECTIME_SAMPLES_H
#define EXECTIME_SAMPLES_H

#include <exectime/store.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One run's latency, and what the machine did to it. A gauge fills it in; `ns` alone is enough. */
typedef struct exectime_run_time {
    int64_t ns;
    int64_t waited_ns;    /* of `ns`, how long it waited for a core */
    int64_t reference_ns; /* what a fixed piece of work took just after it; 0 if not timed */
    bool gauged;          /* `waited_ns` is known */
    /* Other threads or a device shared the work, so the wait cannot just be taken off `ns`. */
    bool parallel;
} exectime_run_time;

/* Times runs with their conditions. A run begins and ends on one thread, and one run at a time. */
typedef struct exectime_gauge exectime_gauge;

/* Gauging a run takes up to about 0.3 ms, none of it in the run's own time. A `sparing` gauge, for
 * a program at work, gauges only as many runs as cost 0.5% of the time, and looks only at the
 * calling thread's waits. It gives just `ns` for the others. */
EXECTIME_API exectime_status *exectime_gauge_new(bool sparing, exectime_gauge **gauge);
EXECTIME_API void exectime_gauge_begin(exectime_gauge *gauge);
EXECTIME_API void exectime_gauge_end(exectime_gauge *gauge, exectime_run_time *time);
EXECTIME_API void exectime_gauge_free(exectime_gauge *gauge);

/* One call of an op, or one copy. */
typedef struct exectime_sample {
    const char *backend; /* "id" or "id@device": where the op ran, or where a copy starts */
    const char *to;      /* where a copy ends; NULL for an op */
    /* Its label is the layer. Of a copy, only the size, `quantized` and the label count. */
    const exectime_op *op;
    int64_t ns;
    int64_t nested_ns; /* the part of `ns` that is in nested ops */
    int64_t host_ns;   /* what passed on the host; 0 means `ns` */
    uint64_t count;    /* this many calls that each took `ns`; 0 means 1 */
    /* An op inside it did its work, so its layer gets no work or bytes. Its entry keeps them. */
    bool wrapper;
} exectime_sample;

/* Any other figure of a workload or of a layer. The four texts are its key, and NULL means "".
 * docs/formats.md lists the names that exectime reads. */
typedef struct exectime_metric {
    const char *name;
    const char *label;
    const char *op;
    const char *detail;
    int64_t value;  /* not negative */
    uint64_t count; /* this many of that value; 0 means 1 */
} exectime_metric;

typedef struct exectime_runs {
    size_t struct_size;
    const char *workload; /* NULL for the one with no name */
    /* Any text that tells this model from others, such as a hash of its graph; may be NULL. If
     * another model has the name on these devices, this one is kept as "NAME #1a2b3c4d". */
    const char *model;
    /* All that the workload runs on. With none, the samples become entries and nothing else. */
    const char *const *backends;
    size_t backend_count;
    const exectime_run_time *times;
    size_t time_count;
    /* `times` include the cost of timing ops. They give the latency only while no others do. */
    bool slowed;
    bool means;            /* the samples and times are means, so their scatter is not known */
    uint64_t timed_runs;   /* how many runs `samples` come from */
    uint64_t skipped_runs; /* that happened, and are in neither `times` nor `timed_runs` */
    const exectime_sample *samples;
    size_t sample_count;
    const exectime_metric *metrics;
    size_t metric_count;
} exectime_runs;

/* Adds nothing if any part is refused. Any thread may call this and those below. */
EXECTIME_API exectime_status *exectime_store_add_runs(exectime_store *store,
                                                      const exectime_runs *runs);

/* The name under which the store keeps this model's runs: `workload`, unless that is taken. */
EXECTIME_API exectime_status *exectime_store_workload_name(exectime_store *store,
                                                           const char *workload, const char *model,
                                                           char name[EXECTIME_MAX_NAME_BYTES + 1]);

/* Adds all of `from`, in memory. Unlike an import, it saves nothing and would add twice. */
EXECTIME_API exectime_status *exectime_store_merge(exectime_store *into, exectime_store *from);

/* All the values of one metric of one workload. */
typedef struct exectime_metric_summary {
    size_t struct_size;
    const char *workload;
    const char *devices;
    const char *name;
    const char *label;
    const char *op;
    const char *detail;
    uint64_t count;
    int64_t total;
    int64_t min;
    int64_t median; /* within 1% */
    int64_t max;
} exectime_metric_summary;

/* The summary lives until the callback returns. An error ends the visit. */
typedef exectime_status *(*exectime_metric_fn)(void *user, const exectime_metric_summary *metric);

/* Visits a snapshot in the order of the keys, so `visit` may call the store. */
EXECTIME_API exectime_status *exectime_store_visit_metrics(exectime_store *store,
                                                           exectime_metric_fn visit, void *user);

#ifdef __cplusplus
}
#endif

#endif
