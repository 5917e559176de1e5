#include "backends/common/record/collector.h"

#include "libprofiler/base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PENDING 262144
#define SWEEP_INTERVAL_NS (100 * XT_MILLISECOND)
#define SWEEP_EVERY 1024
#define LOOK_AHEAD 8
#define LOCK_TIMEOUT_NS (250 * XT_MILLISECOND)

typedef struct pending_command {
    struct pending_command *next;
    xt_event event;
    record_message message; /* its texts follow */
} pending_command;

static struct {
    _Atomic(pending_command *) arrivals; /* newest first */
    atomic_size_t count;                 /* of arrivals and the list together */
    atomic_bool thread_runs;
    pthread_mutex_t sweeping; /* guards the rest */
    pending_command *oldest;
    pending_command **end;
    bool exiting;
} pending;

static _Thread_local struct {
    bool sweeps;       /* releasing an event may run the program's callbacks */
    uint64_t launched; /* since it last waited */
} this_thread;

static void discard(pending_command *command)
{
    command->event.api->release(&command->event);
    free(command);
    atomic_fetch_sub(&pending.count, 1);
}

static void append_arrivals(void)
{
    pending_command *newest = atomic_exchange(&pending.arrivals, NULL);
    for (pending_command *command = newest, *older; command; command = older) {
        older = command->next;
        command->next = *pending.end;
        *pending.end = command;
    }
    if (newest)
        pending.end = &newest->next;
}

/* Goes on until it has passed `patience` unfinished commands. */
static void sweep(size_t patience)
{
    append_arrivals();
    bool timeline = record_wants_timeline();
    for (pending_command **link = &pending.oldest; *link && patience;) {
        pending_command *command = *link;
        xt_outcome outcome = command->event.api->read(&command->event, timeline);
        if (outcome.timed) {
            command->message.timing.stamps = outcome.stamps;
            if (!record_send_packed(&command->message) && record_is_listening())
                return;
        } else if (outcome.fault) {
            record_note(RECORD_UNTIMED, 1, outcome.fault);
        } else {
            link = &command->next;
            patience--;
            continue;
        }
        *link = command->next;
        if (!*link)
            pending.end = link;
        discard(command);
    }
}

/* Waits no longer than a program should ever be held up. */
static bool lock_briefly(pthread_mutex_t *mutex)
{
    int result = pthread_mutex_trylock(mutex);
    if (result != EBUSY)
        return result == 0;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    int64_t ns = deadline.tv_nsec + LOCK_TIMEOUT_NS;
    deadline.tv_sec += (time_t)(ns / XT_SECOND);
    deadline.tv_nsec = (long)(ns % XT_SECOND);
    return pthread_mutex_timedlock(mutex, &deadline) == 0;
}

static bool begin_sweeping(void)
{
    if (this_thread.sweeps || !lock_briefly(&pending.sweeping))
        return false;
    this_thread.sweeps = true;
    return true;
}

static void end_sweeping(void)
{
    this_thread.sweeps = false;
    pthread_mutex_unlock(&pending.sweeping);
}

void record_collect_finished(void)
{
    if (atomic_load(&pending.count) && begin_sweeping()) {
        sweep(LOOK_AHEAD);
        end_sweeping();
    }
}

void record_collect_after_wait(void)
{
    uint64_t launched = this_thread.launched;
    int64_t now_ns = launched ? xt_now_ns() : 0;
    this_thread.launched = 0;
    record_collect_finished();
    if (launched)
        record_send_wait(launched, now_ns);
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

void record_collect_later(const xt_event *event, const record_command *described,
                          const record_timing *timing)
{
    record_count_launches(1);
    this_thread.launched++;
    record_message_room room;
    record_pack(described, timing, &room);
    size_t count = atomic_fetch_add(&pending.count, 1) + 1;
    pending_command *command =
        count > MAX_PENDING ? NULL : malloc(offsetof(pending_command, message) + room.message.size);
    if (!command) {
        record_note(RECORD_UNTIMED, 1, "came while too many others were pending");
        event->api->release(event);
        atomic_fetch_sub(&pending.count, 1);
        return;
    }
    command->event = *event;
    memcpy((char *)command + offsetof(pending_command, message), &room, room.message.size);
    command->next = atomic_load(&pending.arrivals);
    while (!atomic_compare_exchange_weak(&pending.arrivals, &command->next, command))
        continue;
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

/* In a forked child too: the parent reports what was pending, and its events are not to be
 * touched. */
static void start_empty(void)
{
    memset(&pending, 0, sizeof pending);
    pthread_mutex_init(&pending.sweeping, NULL);
    pending.end = &pending.oldest;
    this_thread.launched = 0;
}

void record_collector_start(void)
{
    start_empty();
    pthread_atfork(NULL, NULL, start_empty);
    atexit(collect_at_exit);
}
