/* Sends the stamps of finished commands: whenever the program has waited for some, from a thread
 * of its own while any are pending, and at exit. It never waits for a device, which can hang on a
 * user event, or crash while a driver shuts down. */
#include "libprofiler/base/clock.h"
#include "tools/record/module/module.h"
#include "tools/record/module/objects.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SWEEP_INTERVAL_NS (100 * XT_MILLISECOND)
#define SWEEP_EVERY 1024
#define LOOK_AHEAD 8
#define RECEIVER_PATIENCE_NS (2 * XT_SECOND)

static record_channel *channel;

static struct {
    pid_t process;
    pthread_mutex_t arriving; /* guards arrivals, and is never held while the driver is called */
    record_pending *arrivals; /* newest first */
    atomic_size_t count;      /* of arrivals and the list together */
    atomic_bool thread_runs;
    pthread_mutex_t sweeping; /* guards the rest */
    record_pending *oldest;
    record_pending **end;
    bool exiting;
    uint64_t stalled_at; /* 1 + how much a receiver that no longer reads had received */
} pending;

static _Thread_local pid_t this_thread;
static _Thread_local bool
    this_thread_sweeps; /* releasing an event may run the program's callbacks */

bool record_is_listening(void)
{
    return !atomic_load_explicit(&channel->closed, memory_order_relaxed);
}

void record_count(record_counter counter)
{
    atomic_fetch_add_explicit(&channel->counters[counter], 1, memory_order_relaxed);
}

static void discard(record_pending *command)
{
    command->driver->clReleaseEvent(command->event);
    free(command);
    atomic_fetch_sub(&pending.count, 1);
}

static void append_arrivals(void)
{
    /* A signal handler that calls exit may have interrupted the holder. */
    if (record_lock_briefly(&pending.arriving) != 0)
        return;
    record_pending *newest = pending.arrivals;
    pending.arrivals = NULL;
    pthread_mutex_unlock(&pending.arriving);
    for (record_pending *command = newest, *older; command; command = older) {
        older = command->next;
        command->next = *pending.end;
        *pending.end = command;
    }
    if (newest)
        pending.end = &newest->next;
}

/* A full channel slows the program down, as long as the receiver is making room. */
static bool send_patiently(const record_sample *sample)
{
    uint64_t progress = 0;
    int64_t deadline_ns = 0;
    while (record_is_listening() && !record_channel_send(channel, sample)) {
        uint64_t received = 1 + atomic_load(&channel->received_bytes);
        if (received != progress)
            deadline_ns = xt_now_ns() + RECEIVER_PATIENCE_NS;
        else if (xt_now_ns() > deadline_ns)
            pending.stalled_at = received;
        if (received == pending.stalled_at)
            return false;
        progress = received;
        nanosleep(&(struct timespec){.tv_nsec = XT_MILLISECOND}, NULL);
    }
    return true;
}

/* False if the channel has no room for it. */
static bool deliver(const record_pending *command, xt_event_state state)
{
    if (state == XT_EVENT_TIMED)
        return send_patiently(&command->sample);
    record_count(state == XT_EVENT_FAILED       ? RECORD_FAILED
                 : state == XT_EVENT_UNPROFILED ? RECORD_UNPROFILED
                                                : RECORD_BACKWARDS);
    return true;
}

/* Goes on until it has passed `patience` unfinished commands. */
static void sweep(size_t patience)
{
    append_arrivals();
    for (record_pending **link = &pending.oldest; *link && patience;) {
        record_pending *command = *link;
        xt_event_state state =
            xt_event_read(command->driver, command->event, true, &command->sample.stamps);
        if (state == XT_EVENT_UNFINISHED) {
            link = &command->next;
            patience--;
            continue;
        }
        if (!deliver(command, state))
            return;
        *link = command->next;
        if (!*link)
            pending.end = link;
        discard(command);
    }
}

static bool begin_sweeping(void)
{
    if (this_thread_sweeps || record_lock_briefly(&pending.sweeping) != 0)
        return false;
    this_thread_sweeps = true;
    return true;
}

static void end_sweeping(void)
{
    this_thread_sweeps = false;
    pthread_mutex_unlock(&pending.sweeping);
}

void record_collect_finished(void)
{
    if (atomic_load(&pending.count) && begin_sweeping()) {
        sweep(LOOK_AHEAD);
        end_sweeping();
    }
}

/* It ends when nothing is pending, so that it never keeps a process alive. */
static void *keep_sweeping(void *unused)
{
    pthread_setname_np(pthread_self(), "exectime");
    for (bool exiting = false; !exiting;) {
        nanosleep(&(struct timespec){.tv_nsec = SWEEP_INTERVAL_NS}, NULL);
        if (begin_sweeping()) {
            exiting = pending.exiting;
            if (!exiting)
                sweep(SIZE_MAX);
            end_sweeping();
        }
        if (atomic_load(&pending.count))
            continue;
        atomic_store(&pending.thread_runs, false);
        if (!atomic_load(&pending.count) || atomic_exchange(&pending.thread_runs, true))
            break;
    }
    return unused;
}

static void start_thread(void)
{
    /* The program's signals must go to the program's threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_sweeping, NULL) == 0)
        pthread_detach(thread);
    else
        atomic_store(&pending.thread_runs, false);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void record_collect_later(record_pending *command)
{
    size_t count = atomic_fetch_add(&pending.count, 1) + 1;
    if (count > RECORD_MAX_PENDING) {
        record_count(RECORD_DROPPED);
        discard(command);
        return;
    }
    if (!this_thread)
        this_thread = gettid();
    command->sample.process = pending.process;
    command->sample.thread = this_thread;
    strncpy(command->sample.program, program_invocation_short_name,
            sizeof command->sample.program - 1);
    pthread_mutex_lock(&pending.arriving);
    command->next = pending.arrivals;
    pending.arrivals = command;
    pthread_mutex_unlock(&pending.arriving);
    if (count % SWEEP_EVERY == 0)
        record_collect_finished();
    if (!atomic_load(&pending.thread_runs) && !atomic_exchange(&pending.thread_runs, true))
        start_thread();
}

/* Registered after the driver's own exit handlers, so it runs before them. */
static void collect_at_exit(void)
{
    /* Another sweep is worth waiting for while it gets somewhere. */
    for (size_t left = SIZE_MAX; !begin_sweeping(); left = atomic_load(&pending.count))
        if (atomic_load(&pending.count) >= left)
            return;
    pending.exiting = true;
    sweep(SIZE_MAX);
    end_sweeping();
}

static void start_empty(void)
{
    memset(&pending, 0, sizeof pending);
    pthread_mutex_init(&pending.arriving, NULL);
    pthread_mutex_init(&pending.sweeping, NULL);
    pending.process = getpid();
    pending.end = &pending.oldest;
    this_thread = 0;
}

/* The parent reports what was pending, and the child must not touch its events. */
static void after_fork_in_child(void)
{
    record_objects_unlock();
    start_empty();
}

/* Read at load time, since a program may clear its environment later. */
static char channel_path[64];

__attribute__((constructor)) static void note_channel_path(void)
{
    const char *path = getenv(RECORD_CHANNEL_VARIABLE);
    if (path && !channel_path[0])
        strncpy(channel_path, path, sizeof channel_path - 1);
}

static void connect_once(void)
{
    note_channel_path(); /* another library's constructor may get here first */
    channel = record_channel_open(channel_path);
    if (!channel)
        return;
    start_empty();
    pthread_atfork(record_objects_lock, record_objects_unlock, after_fork_in_child);
    atexit(collect_at_exit);
}

bool record_connect(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, connect_once);
    return channel && record_is_listening();
}

static cl_int finish(cl_command_queue queue)
{
    cl_int result = xt_dispatch_originals(queue)->clFinish(queue);
    record_collect_finished();
    return result;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    cl_int result = xt_dispatch_originals(events[0])->clWaitForEvents(count, events);
    record_collect_finished();
    return result;
}

const xt_patch record_wait_patches[] = {
    XT_PATCH(clFinish, finish),
    XT_PATCH(clWaitForEvents, wait_for_events),
    {0},
};
