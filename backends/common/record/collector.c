#include "backends/common/record/collector.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/fork.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PENDING 262144
#define SWEEP_INTERVAL_NS (100 * XT_MILLISECOND)
#define SWEEP_EVERY 1024
#define LOOK_AHEAD 8
#define THREAD_LOOK_AHEAD 1024
#define FULL_SWEEP_EVERY 10
#define LOCK_TIMEOUT_NS (250 * XT_MILLISECOND) /* the longest that the program is held up */
#define SPARE_BYTES 384                        /* enough for most commands */
#define MAX_SPARES 4096

typedef struct pending_command {
    struct pending_command *next;
    xt_event event;
    record_message message; /* its texts follow */
} pending_command;

typedef struct command_list {
    pending_command *first;
    pending_command **end;
    size_t count;
} command_list;

static struct {
    xt_mutex arriving; /* guards the next four, and is never held while a driver is called */
    command_list arrivals;
    command_list spares; /* blocks to use again: a driver's threads keep malloc's locks busy */
    size_t waiting;      /* how many `swept` had when the last sweep began or ended */
    bool thread_runs;
    xt_mutex sweeping; /* guards the rest */
    command_list swept;
    atomic_size_t progress; /* counts those that have left it */
    bool exiting;
} pending;

static _Thread_local struct {
    bool sweeps;       /* releasing an event may run the program's callbacks */
    uint64_t launched; /* since it last waited */
} this_thread;

static void append(command_list *list, pending_command *command)
{
    command->next = NULL;
    *(list->first ? list->end : &list->first) = command;
    list->end = &command->next;
    list->count++;
}

static void append_all(command_list *list, command_list *more)
{
    if (!more->first)
        return;
    *(list->first ? list->end : &list->first) = more->first;
    list->end = more->end;
    list->count += more->count;
    *more = (command_list){0};
}

static pending_command *take_out(command_list *list, pending_command **link)
{
    pending_command *command = *link;
    *link = command->next;
    if (!*link)
        list->end = link;
    list->count--;
    return command;
}

static size_t size_for(const record_message *message)
{
    return offsetof(pending_command, message) + message->size;
}

/* Takes the arrivals in exchange for `spares`, and returns how many spares are still wanted. */
static size_t trade(command_list *spares)
{
    /* A signal handler that calls exit may have interrupted the thread that has this lock. */
    if (!xt_mutex_lock_within(&pending.arriving, LOCK_TIMEOUT_NS))
        return 0;
    append_all(&pending.swept, &pending.arrivals);
    append_all(&pending.spares, spares);
    pending.waiting = pending.swept.count;
    size_t wanted = MAX_SPARES - pending.spares.count;
    xt_mutex_unlock(&pending.arriving);
    return wanted;
}

/* Goes on until it has passed `patience` unfinished commands. */
static void sweep(size_t patience)
{
    command_list spares = {0};
    size_t spares_wanted = trade(&spares);
    bool timeline = record_wants_timeline();
    for (pending_command **link = &pending.swept.first; *link && patience;) {
        pending_command *command = *link;
        xt_outcome outcome = command->event.api->read(&command->event, timeline);
        if (outcome.timed) {
            command->message.timing.stamps = outcome.stamps;
            if (!record_send_packed(&command->message) && record_is_listening())
                break;
        } else if (outcome.fault) {
            record_note(RECORD_UNTIMED, 1, outcome.fault);
        } else {
            link = &command->next;
            patience--;
            continue;
        }
        take_out(&pending.swept, link);
        atomic_store_explicit(&pending.progress, pending.progress + 1, memory_order_relaxed);
        command->event.api->release(&command->event);
        if (spares.count < spares_wanted && size_for(&command->message) <= SPARE_BYTES)
            append(&spares, command);
        else
            free(command);
    }
    trade(&spares);
    while (spares.first)
        free(take_out(&spares, &spares.first));
}

static bool begin_sweeping(void)
{
    if (this_thread.sweeps || !xt_mutex_lock_within(&pending.sweeping, LOCK_TIMEOUT_NS))
        return false;
    this_thread.sweeps = true;
    return true;
}

static void end_sweeping(void)
{
    this_thread.sweeps = false;
    xt_mutex_unlock(&pending.sweeping);
}

void record_collect_finished(void)
{
    if (begin_sweeping()) {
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
        record_send_wait(record_this_thread(), launched, now_ns);
}

static bool thread_goes_on(void)
{
    xt_mutex_lock(&pending.arriving);
    bool goes_on = pending.thread_runs = pending.waiting || pending.arrivals.count;
    xt_mutex_unlock(&pending.arriving);
    return goes_on;
}

/* It ends when nothing is pending, so that it never keeps a process alive. Now and then it looks at
 * all commands, since finished ones may lie behind many that wait for ever. */
static void *keep_sweeping(void *unused)
{
    xt_thread_name("exectime");
    bool exiting = false;
    for (size_t round = 1; !exiting && thread_goes_on(); round++) {
        nanosleep(&(struct timespec){.tv_nsec = SWEEP_INTERVAL_NS}, NULL);
        if (!begin_sweeping())
            continue;
        exiting = pending.exiting;
        if (!exiting)
            sweep(round % FULL_SWEEP_EVERY ? THREAD_LOOK_AHEAD : SIZE_MAX);
        end_sweeping();
    }
    return unused;
}

/* Needs `arriving`. False if there is no room. */
static bool admit(const xt_event *event, const record_message_room *room)
{
    if (pending.waiting + pending.arrivals.count >= MAX_PENDING)
        return false;
    size_t size = size_for(&room->message);
    pending_command *command = size <= SPARE_BYTES && pending.spares.first
                                   ? take_out(&pending.spares, &pending.spares.first)
                                   : malloc(size > SPARE_BYTES ? size : SPARE_BYTES);
    if (!command)
        return false;
    command->event = *event;
    memcpy((char *)command + offsetof(pending_command, message), room, room->message.size);
    append(&pending.arrivals, command);
    if (!pending.thread_runs)
        pending.thread_runs = xt_thread_start(NULL, keep_sweeping, NULL) == 0;
    return true;
}

void record_collect_later(const xt_event *event, const record_command *described,
                          const record_timing *timing)
{
    record_count_launches(1);
    this_thread.launched++;
    record_message_room room;
    record_pack(described, timing, &room);
    xt_mutex_lock(&pending.arriving);
    bool admitted = admit(event, &room);
    bool many_arrived = pending.arrivals.count >= SWEEP_EVERY;
    xt_mutex_unlock(&pending.arriving);
    if (!admitted) {
        record_note(RECORD_UNTIMED, 1, "came while too many others were pending");
        event->api->release(event);
    }
    if (many_arrived || !admitted)
        record_collect_finished();
}

/* Registered after the driver's own exit handlers, so it runs before them. */
static void collect_at_exit(void)
{
    /* Another sweep is worth waiting for while it gets somewhere. */
    for (size_t seen = SIZE_MAX; !begin_sweeping(); seen = atomic_load(&pending.progress))
        if (atomic_load(&pending.progress) == seen)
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
    xt_mutex_init(&pending.sweeping);
    xt_mutex_init(&pending.arriving);
    this_thread.launched = 0;
}

void record_collector_start(void)
{
    start_empty();
    xt_on_fork_in_child(start_empty);
    atexit(collect_at_exit);
}
