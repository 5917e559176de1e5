/* Backend configs, and the timers that they make. */
#ifndef EXECTIME_BACKEND_H
#define EXECTIME_BACKEND_H

#include <exectime/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A kernel or copy that ran on a device, for timelines. Times are on CLOCK_MONOTONIC. */
typedef struct exectime_command {
    size_t struct_size;
    const char *name;
    const char *queue; /* names the track: one text for each queue, and a different one */
    int64_t enqueued_ns;
    int64_t start_ns;
    int64_t end_ns;
} exectime_command;

/* The command and its texts live until the callback returns. */
typedef void (*exectime_command_fn)(void *user, const exectime_command *command);

/* A timer is one stopwatch: it is started, stopped, polled until done, and then used again. Ops
 * that nest or overlap get a timer each, so a timer needs to know nothing of that.
 *
 * `start` and `stop` come from the thread that runs the op. The other calls may come from any
 * thread, but only `credit` overlaps with other calls on one timer. None may wait for the device.
 * A timer may be started again or destroyed before it is done: it then abandons that reading.
 * A forked child's observers never call, or destroy, a device's timer that the parent made. */
typedef struct exectime_timer_vtable {
    size_t struct_size;
    /* The timer reads the host's time from start to stop, and is done once it is stopped. */
    bool on_host;
    /* For self times. A device's reading is taken to include the ops nested in it on its own
     * backend, and no others. Set this if it also includes those of every other backend that has
     * this timer (this flag and the same `poll`), as OpenCL's does. */
    bool across_backends;
    /* `user` is the backend's. May be called from several threads at once. */
    exectime_status *(*create)(void *user, void **timer);
    void (*destroy)(void *timer);
    void (*start)(void *timer);
    void (*stop)(void *timer);
    /* Sets *done, and *ns once done. An error ends the reading and says why it cannot be trusted.
     */
    exectime_status *(*poll)(void *timer, bool *done, int64_t *ns);

    /* The rest may be NULL. */

    /* Someone now waits for this reading: send the device any work that is still held back. */
    void (*hurry)(void *timer);
    /* Adds one of the backend's own events to the reading, between start and stop. */
    void (*credit)(void *timer, void *event);
    /* Called at most once, before the first start. From then on, each command is reported once
     * it has finished, by the time that `poll` is done. Of nested timers that watch, only the
     * innermost reports it. */
    void (*watch_commands)(void *timer, exectime_command_fn report, void *user);
} exectime_timer_vtable;

typedef struct exectime_backend_options {
    size_t struct_size;
    const char *id;     /* such as "npu"; not empty, and without '@' */
    const char *device; /* the hardware's name, so that its times never mix with another's */
    const exectime_timer_vtable *timer; /* copied; NULL for a backend that cannot be timed */
    void *user;
    /* May be NULL. Called once the backend and its timers are gone, never if making it failed. */
    void (*destroy)(void *user);
} exectime_backend_options;

/* Immutable, so any thread may use it. */
typedef struct exectime_backend exectime_backend;

/* A backend of your own. Free it with exectime_backend_free. */
EXECTIME_API exectime_status *exectime_backend_new(const exectime_backend_options *options,
                                                   exectime_backend **backend);

/* A backend timed by the steady clock, with this machine's processor as its device. A NULL id
 * means "cpu". Free it with exectime_backend_free. */
EXECTIME_API exectime_status *exectime_cpu_backend_new(const char *id, exectime_backend **backend);

/* The same backend and timer, with settings that change its costs, each as "KEY=VALUE". They join
 * the device's name, as in "Pixel 8 [threads=4]", so times under other settings never mix with
 * these. Free both backends, in any order. */
EXECTIME_API exectime_status *exectime_backend_with_settings(exectime_backend *backend,
                                                             const char *const *settings,
                                                             size_t setting_count,
                                                             exectime_backend **with_settings);

/* Observers hold on to the backends that they were given, so this may come at any time. */
EXECTIME_API void exectime_backend_free(exectime_backend *backend);

/* Both texts live as long as the backend. */
EXECTIME_API const char *exectime_backend_id(const exectime_backend *backend);
EXECTIME_API const char *exectime_backend_device(const exectime_backend *backend);

/* What an observer of your own needs to make timers: the vtable, which lives as long as the
 * backend, and the `user` to pass to its `create`. Fails for a backend that has no timer. */
EXECTIME_API exectime_status *exectime_backend_timer(const exectime_backend *backend,
                                                     const exectime_timer_vtable **timer,
                                                     void **user);

#ifdef __cplusplus
}
#endif

#endif
