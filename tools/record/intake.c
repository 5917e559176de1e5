#include "tools/record/intake.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/processor_name.h"
#include "store/device_choice.h"

#include <stdio.h>

#define BATCH 8192

exectime_status *record_intake_start(record_intake *intake, const exectime_selection *selection)
{
    for (size_t i = 0; i < RECORD_CLOCK_SLOTS; i++)
        intake->clock_offsets[i] = XT_NO_CLOCK_OFFSET;
    intake->groups = (record_groups){.store = intake->store,
                                     .selection = selection,
                                     .processor = xt_this_processor()->name,
                                     .layers = &intake->runs.layers};
    return xt_store_register(intake->store, "cpu", &intake->groups.processor);
}

void record_intake_release(record_intake *intake)
{
    record_runs_release(&intake->runs);
    record_groups_release(&intake->groups);
    exectime_status_free(intake->first_refusal);
}

static void add_to_timeline(record_intake *intake, const record_message *message,
                            const record_group *group, const char *label)
{
    const record_timing *timing = &message->timing;
    const xt_key *key = &group->key;
    size_t slot = ((size_t)message->process * 16 + timing->queue) % RECORD_CLOCK_SLOTS;
    int64_t start_ns = xt_stamps_align(&timing->stamps, timing->before_ns, timing->after_ns,
                                       &intake->clock_offsets[slot]);
    xt_slice slice = {
        .name = group->name,
        .category = key->series.transfer           ? "transfer"
                    : group->kind == RECORD_KERNEL ? "kernel"
                                                   : "command",
        .start_ns = start_ns,
        .end_ns = (int64_t)((uint64_t)start_ns + timing->stamps.end - timing->stamps.start),
        .label = label[0] ? label : NULL,
        .backend = key->series.backend,
        .to = key->series.transfer ? key->series.name : NULL,
        .shape = key->shape,
        .size = key->size,
    };
    char queue[XT_MAX_NAME_BYTES + 64];
    snprintf(queue, sizeof queue, "queue %d.%u on %s", (int)message->process, timing->queue,
             group->layer.device);
    xt_timeline_speak_for(intake->timeline, message->process, message->program);
    if (timing->thread && timing->before_ns)
        xt_timeline_add_launch(intake->timeline, timing->thread, timing->before_ns, queue, &slice);
    else
        xt_timeline_add_to_queue(intake->timeline, queue, &slice);
}

/* The sender shares its memory with a program that may have overwritten it. */
static bool is_sane(const record_message *message)
{
    const record_timing *timing = &message->timing;
    return message->kind <= RECORD_WAIT && message->bytes <= INT64_MAX &&
           timing->stamps.end - timing->stamps.start <= INT64_MAX / 2 && 0 <= timing->before_ns &&
           timing->before_ns <= timing->after_ns;
}

static int64_t date_of(const record_intake *intake, const record_timing *timing)
{
    int64_t when_us = intake->wall_offset_us + timing->after_ns / XT_MICROSECOND;
    return timing->after_ns && when_us <= XT_MAX_WHEN_US ? when_us : xt_wall_clock_us();
}

static exectime_status *take_command(record_intake *intake, record_message_room *room)
{
    const record_timing *timing = &room->message.timing;
    record_command command = record_unpack(room);
    record_group *group;
    XT_TRY(record_groups_find(&intake->groups, room, &command, &group));
    int64_t ns = (int64_t)(timing->stamps.end - timing->stamps.start);
    /* A blocking transfer's call also waits for the commands before it, which is not its cost. */
    bool launch_is_timed = timing->before_ns && !group->key.series.transfer;
    xt_sample sample = {ns, ns, launch_is_timed ? timing->after_ns - timing->before_ns : ns};
    XT_TRY(record_groups_add(&intake->groups, group, &sample, date_of(intake, timing)));
    intake->counts[group->kind]++;
    intake->total_ns[group->kind] = xt_add_ns(intake->total_ns[group->kind], ns);
    char *label = room->texts + (command.label - room->texts);
    if (label[0])
        xt_name_repair(label);
    if (intake->timeline)
        add_to_timeline(intake, &room->message, group, label);
    if (label[0] && !intake->runs.has_labels)
        XT_TRY(record_groups_hand_over(&intake->groups));
    return record_runs_add(&intake->runs, &room->message, group, label, &sample);
}

static exectime_status *take(record_intake *intake, record_message_room *room)
{
    const record_message *message = &room->message;
    if (!is_sane(message))
        return xt_error(EXECTIME_ERROR_FORMAT, "a sample arrived damaged");
    if (message->kind < RECORD_COMMAND_KINDS)
        return take_command(intake, room);
    if (message->kind == RECORD_RANGE)
        XT_TRY(record_groups_hand_over(&intake->groups));
    return record_runs_note(&intake->runs, room);
}

static void count_refusal(record_intake *intake, exectime_status *refusal)
{
    if (refusal && intake->refused++ == 0)
        intake->first_refusal = refusal;
    else if (refusal)
        exectime_status_free(refusal);
}

bool record_intake_drain(record_intake *intake, record_channel *channel)
{
    intake->wall_offset_us = xt_wall_clock_us() - xt_now_ns() / XT_MICROSECOND;
    record_batch batch = record_batch_begin(channel);
    record_message_room room;
    size_t taken = 0;
    for (; taken < BATCH && record_batch_next(&batch, &room); taken++)
        count_refusal(intake, take(intake, &room));
    record_batch_end(&batch);
    count_refusal(intake, record_groups_hand_over(&intake->groups));
    if (taken && intake->timeline)
        xt_timeline_flush(intake->timeline);
    return taken < BATCH;
}

static exectime_status *draw_run(void *user, const record_message *last, int64_t start_ns,
                                 int64_t ns)
{
    record_intake *intake = user;
    xt_timeline_speak_for(intake->timeline, last->process, last->program);
    xt_slice slice = {.name = "run", .start_ns = start_ns, .end_ns = xt_add_ns(start_ns, ns)};
    xt_timeline_add_run(intake->timeline, ++intake->runs_drawn, &slice);
    return NULL;
}

void record_intake_finish(record_intake *intake)
{
    if (intake->timeline)
        count_refusal(intake, record_ranges_visit_runs(&intake->runs.ranges, draw_run, intake));
}
