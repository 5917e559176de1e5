#include "backends/common/reading.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/hash.h"
#include "libprofiler/base/saturate.h"

#include <stdio.h>
#include <utlist.h>

#define SWEEP_EVERY 256
#define MAX_COUNTED_EVENTS 16384

typedef struct xt_held_command {
    struct xt_held_command *prev, *next;
    xt_launch launch;
    char *kernel_name; /* only if it is reported */
    xt_addition how;
} held_command;

/* A released event's address is used again, so its END is part of its identity. */
typedef struct event_identity {
    uint64_t address;
    uint64_t end;
} event_identity;

typedef struct xt_counted_event {
    UT_hash_handle hh;
    event_identity identity;
} counted_event;

static void let_go(xt_reading *reading, held_command *command)
{
    DL_DELETE(reading->held, command);
    reading->held_count--;
    command->launch.event.api->release(&command->launch.event);
    free(command->kernel_name);
    if (reading->spare)
        free(command);
    else
        reading->spare = command;
}

void xt_reading_reset(xt_reading *reading)
{
    while (reading->held)
        let_go(reading, reading->held);
    XT_HASH_FREE(reading->counted, free);
    exectime_status_free(reading->failure);
    reading->failure = NULL;
    reading->left_by_sweep = 0;
    reading->credited = false;
    reading->ns = 0;
}

void xt_reading_release(xt_reading *reading)
{
    xt_reading_reset(reading);
    free(reading->spare);
}

static held_command *new_command(xt_reading *reading)
{
    held_command *spare = reading->spare;
    reading->spare = NULL;
    return spare ? spare : malloc(sizeof *spare);
}

static void give_up(xt_reading *reading, exectime_status *cause)
{
    xt_reading_reset(reading);
    reading->failure = cause;
}

/* Remembers the event, and tells whether it was remembered already. */
static bool was_counted(xt_reading *reading, const void *event, uint64_t end)
{
    event_identity identity = {(uintptr_t)event, end};
    unsigned hash = (unsigned)((identity.address ^ end) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    counted_event *entry;
    HASH_FIND_BYHASHVALUE(hh, reading->counted, &identity, sizeof identity, hash, entry);
    if (entry)
        return true;
    if (HASH_COUNT(reading->counted) == MAX_COUNTED_EVENTS) {
        entry = reading->counted;
        HASH_DEL(reading->counted, entry);
    } else if (!(entry = malloc(sizeof *entry))) {
        return false;
    }
    entry->identity = identity;
    HASH_ADD_BYHASHVALUE(hh, reading->counted, identity, sizeof identity, hash, entry);
    if (!XT_HASH_ADDED(entry))
        free(entry);
    return false;
}

static void report(const xt_reading *reading, const held_command *command, const xt_stamps *stamps)
{
    int64_t offset = atomic_load(reading->clock_offset);
    int64_t before_ns = command->launch.before_ns;
    int64_t after_ns = command->launch.after_ns;
    if (command->how.credited && offset != XT_NO_CLOCK_OFFSET) {
        /* All that is known is that it was enqueued before it was credited. */
        int64_t queued_ns = (int64_t)(stamps->queued + (uint64_t)offset);
        if (0 <= queued_ns && queued_ns < before_ns)
            before_ns = queued_ns;
    }
    int64_t start_ns = xt_stamps_align(stamps, before_ns, after_ns, &offset);
    if (!command->how.credited)
        atomic_store(reading->clock_offset, offset);

    char queue[48];
    snprintf(queue, sizeof queue, "%s queue %p", command->launch.event.api->name,
             command->launch.queue);
    exectime_command reported = {
        .struct_size = sizeof reported,
        .name = command->kernel_name ? command->kernel_name : command->launch.call,
        .queue = queue,
        .enqueued_ns = before_ns,
        .start_ns = start_ns,
        .end_ns = xt_add_ns(start_ns, (int64_t)(stamps->end - stamps->start)),
    };
    reading->report(reading->report_user, &reported);
}

static exectime_status *untrusted(const xt_launch *launch, const xt_outcome *outcome)
{
    char code[48] = "";
    if (outcome->error)
        snprintf(code, sizeof code, " (%s error %d)", launch->event.api->name, outcome->error);
    return exectime_status_new(EXECTIME_ERROR_TIMER, "a command (%s) %s%s", launch->call,
                               outcome->fault, code);
}

/* Adds a finished command to the sum and lets it go. One that cannot be trusted ends the reading.
 * `open` says that credits may still come. False if it has not finished. */
static bool collect(xt_reading *reading, held_command *command, bool open)
{
    const xt_event *event = &command->launch.event;
    xt_outcome outcome = event->api->read(event, command->how.reported);
    xt_stamps stamps = outcome.stamps;
    if (outcome.timed) {
        bool may_repeat = command->launch.shared && (open || reading->credited);
        if (!may_repeat || !was_counted(reading, event->handle, stamps.end)) {
            reading->ns = xt_add_ns(reading->ns, (int64_t)(stamps.end - stamps.start));
            if (command->how.reported)
                report(reading, command, &stamps);
        }
        let_go(reading, command);
    } else if (outcome.fault) {
        give_up(reading, untrusted(&command->launch, &outcome));
    }
    return outcome.timed || outcome.fault;
}

/* Looks past unfinished commands too, since one may wait for ever. */
static void sweep(xt_reading *reading)
{
    for (held_command *command = reading->held, *next; command; command = next) {
        next = command->next;
        collect(reading, command, true);
        if (reading->failure)
            return;
    }
    reading->left_by_sweep = reading->held_count;
    if (reading->held_count > XT_MAX_UNFINISHED_COMMANDS)
        give_up(reading, exectime_status_new(EXECTIME_ERROR_TIMER,
                                             "one op had over %d unfinished commands at once: "
                                             "let the device catch up, or split the op",
                                             XT_MAX_UNFINISHED_COMMANDS));
}

void xt_reading_add(xt_reading *reading, const xt_launch *launch, xt_addition how)
{
    const xt_event *event = &launch->event;
    /* Sweeping only when the list has grown by a share keeps the cost for each command constant. */
    if (reading->held_count >= reading->left_by_sweep + reading->left_by_sweep / 2 + SWEEP_EVERY)
        sweep(reading);
    held_command *held = reading->failure ? NULL : new_command(reading);
    if (!held) {
        if (!reading->failure)
            give_up(reading, exectime_status_new(EXECTIME_ERROR_MEMORY, "out of memory"));
        if (how.owned)
            event->api->release(event);
        return;
    }
    *held = (held_command){.launch = *launch, .how = how};
    if (how.reported && launch->kernel)
        held->kernel_name = event->api->kernel_name(event, launch->kernel);
    if (!how.owned)
        event->api->retain(event);
    DL_APPEND(reading->held, held);
    reading->held_count++;
    reading->credited |= how.credited;
}

exectime_status *xt_reading_poll(xt_reading *reading, bool *done, int64_t *ns)
{
    *done = false;
    while (reading->held)
        if (!collect(reading, reading->held, false))
            return NULL;
    exectime_status *failure = reading->failure;
    reading->failure = NULL;
    *done = true;
    *ns = reading->ns;
    return failure;
}

void xt_reading_flush(const xt_reading *reading)
{
    const void *flushed = NULL;
    for (const held_command *command = reading->held; command; command = command->next) {
        const xt_launch *launch = &command->launch;
        if (launch->queue && launch->queue != flushed &&
            launch->event.api->flush(&launch->event, launch->queue))
            flushed = launch->queue;
    }
}
