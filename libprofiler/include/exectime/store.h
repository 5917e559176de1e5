/* The store of execution times: opening, recording, listing and saving. See estimate.h for asking.
 *
 * A `backend` argument is an id ("cpu") or an id and a device ("cpu@Pixel 8"; "cpu@" for the
 * device with no name). When recording, a bare id means the device registered under it, else the
 * one with no name. */
#ifndef EXECTIME_STORE_H
#define EXECTIME_STORE_H

#include <exectime/op.h>
#include <exectime/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any thread may call a store, and several at once. Many processes may share its file. */
typedef struct exectime_store exectime_store;

typedef struct exectime_store_options {
    size_t struct_size;
    /* The file must exist, and saving is an error. Recording in memory still works. */
    bool read_only;
    int64_t lock_timeout_ns; /* how long to wait for other writers; 0 means a minute */
} exectime_store_options;

/* Reads the file, which is known by its content. One that does not exist is made by the first
 * save: JSON if the name ends in ".json" or ".json.gz", else SQLite. A NULL path gives a store in
 * memory only. */
EXECTIME_API exectime_status *exectime_store_open(const char *path,
                                                  const exectime_store_options *options,
                                                  exectime_store **store);

/* Adds to the file what is new since the last save, all or nothing, and keeps what other writers
 * have put there. After a failure the samples are still in memory, for the next save. A forked
 * child saves only its own. */
EXECTIME_API exectime_status *exectime_store_save(exectime_store *store);

/* Says before long work why its results could not be saved. A store in memory passes. */
EXECTIME_API exectime_status *exectime_store_check_writable(const exectime_store *store);

/* Does not save. Free the store's profilers and curves first. */
EXECTIME_API void exectime_store_free(exectime_store *store);

/* Says which device this process runs under a backend id, so that the bare id means that device.
 * With two devices registered under one id, calls must say id@device. */
EXECTIME_API exectime_status *exectime_store_register_device(exectime_store *store, const char *id,
                                                             const char *device);

/* Adds one sample that you timed yourself. */
EXECTIME_API exectime_status *exectime_store_record(exectime_store *store, const char *backend,
                                                    const exectime_op *op, int64_t ns);

/* The same for a copy between backends. Its size is bytes in plus bytes out. */
EXECTIME_API exectime_status *exectime_store_record_transfer(exectime_store *store,
                                                             const char *from, const char *to,
                                                             uint64_t size, bool quantized,
                                                             int64_t ns);

/* Adds the latency of one run that you timed yourself, such as one with profiling off. `backends`
 * are all that the workload runs on, and a NULL `workload` is the one with no name. */
EXECTIME_API exectime_status *exectime_store_record_run(exectime_store *store, const char *workload,
                                                        const char *const *backends,
                                                        size_t backend_count, int64_t ns);

/* Says that the backend cannot run ops of this name and quantization, at any size. The mark
 * outranks samples, and only exectime_store_forget clears it. It holds for one device, so before
 * any site has been prepared on the backend, register its device or say id@device. */
EXECTIME_API exectime_status *
exectime_store_mark_unsupported(exectime_store *store, const char *backend, const exectime_op *op);

/* Drops the entries and marks that match, now, and from the file at the next save. One of
 * `backend` and `op` may be NULL, to match any. Here a bare id matches all of its devices, and a
 * backend matches the transfers from and to it and the workloads on it. An op matches its layers,
 * whose workloads keep their runs. `forgotten`, if not NULL, gets how many went. */
EXECTIME_API exectime_status *exectime_store_forget(exectime_store *store, const char *backend,
                                                    const char *op, size_t *forgotten);

/* The same for the runs and layers of the workloads of this name. Entries stay. */
EXECTIME_API exectime_status *
exectime_store_forget_workload(exectime_store *store, const char *workload, size_t *forgotten);

typedef struct exectime_selection {
    size_t struct_size;
    const char *workload; /* keeps only the workloads of this name, and all entries; may be NULL */
    /* Each "KEY=VALUE" keeps only the devices that have it, of the backends that have the key. */
    const char *const *settings;
    size_t setting_count;
} exectime_selection;

/* Copies a part of the store into a new one in memory, for exectime_store_free. A name or a
 * setting that matches nothing is EXECTIME_ERROR_ARGUMENT, with a list of what there is. */
EXECTIME_API exectime_status *exectime_store_select(exectime_store *store,
                                                    const exectime_selection *selection,
                                                    exectime_store **part);

/* The statistics of one key. An unsupported op with no samples has one entry, with a count of 0. */
typedef struct exectime_entry {
    size_t struct_size;
    const char *backend;
    const char *device;
    const char *op;        /* NULL for a transfer */
    const char *to;        /* NULL for an op */
    const char *to_device; /* NULL for an op */
    const char *shape;     /* such as "float[1,8],float[8,4]->float[1,4] variant", or NULL */
    bool quantized;
    bool unsupported;
    uint64_t size;
    uint64_t work;
    uint64_t count;
    int64_t total_ns;
    int64_t self_ns; /* the total without nested ops */
    int64_t host_ns; /* the total that passed on the host between begin and end */
    int64_t min_ns;
    int64_t median_ns; /* within 1%, as is p90_ns */
    int64_t p90_ns;
    int64_t max_ns;
    int64_t last_run_us; /* when its latest sample came, in microseconds since 1970; 0 if unknown */
    uint64_t bytes;      /* that one call reads and writes; 0 if unknown */
} exectime_entry;

/* The entry and its texts live until the callback returns. An error ends the visit. */
typedef exectime_status *(*exectime_entry_fn)(void *user, const exectime_entry *entry);

/* Visits a snapshot of all entries in the order of their keys, so `visit` may call the store. */
EXECTIME_API exectime_status *exectime_store_visit(exectime_store *store, exectime_entry_fn visit,
                                                   void *user);

#ifdef __cplusplus
}
#endif

#endif
