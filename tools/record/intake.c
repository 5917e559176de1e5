#include "tools/record/intake.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/shape.h"

#include <stdio.h>

#define BATCH 4096
#define HOST "cpu"
#define DEVICE "opencl"

void record_intake_start(record_intake *intake)
{
    stpcpy(intake->processor, xt_this_processor()->name);
    for (size_t i = 0; i < RECORD_CLOCK_SLOTS; i++)
        intake->clock_offsets[i] = XT_NO_CLOCK_OFFSET;
}

void record_intake_release(record_intake *intake)
{
    xt_table_release(&intake->table);
    exectime_status_free(intake->first_refusal);
}

/* "global[1024,4],local[16,4]->" for a kernel, else "". */
static exectime_status *format_shape(const record_sample *sample, char **shape)
{
    const exectime_tensor sizes[] = {{"global", sample->global_size, sample->dimensions},
                                     {"local", sample->local_size, sample->dimensions}};
    exectime_op op = {.inputs = sizes};
    if (sample->kind == RECORD_KERNEL)
        op.input_count = sample->local_size[0] ? 2 : 1;
    return xt_shape_format(&op, shape);
}

static xt_series_key series_of(const record_intake *intake, record_kind kind, const char *name,
                               const char *device)
{
    if (kind == RECORD_TO_DEVICE)
        return (xt_series_key){HOST, intake->processor, DEVICE, device, .transfer = true};
    if (kind == RECORD_TO_HOST)
        return (xt_series_key){DEVICE, device, HOST, intake->processor, .transfer = true};
    return (xt_series_key){DEVICE, device, name, "", .transfer = false};
}

static void bound_entries(record_intake *intake, xt_key *key)
{
    if (intake->table.entry_count < RECORD_MAX_ENTRIES)
        return;
    const xt_series *series = xt_table_find(&intake->table, &key->series);
    if (series && xt_series_find(series, key->size, key->shape))
        return;
    key->shape = "";
    key->size = (uint64_t)xt_bucket_floor_ns(xt_bucket_index((int64_t)key->size));
    intake->rounded++;
}

static exectime_status *add_to_store(record_intake *intake, const record_sample *sample, xt_key key,
                                     int64_t ns)
{
    /* A blocking transfer's call also waits for the commands before it, which is not its cost. */
    int64_t host_ns = key.series.transfer ? ns : sample->after_ns - sample->before_ns;
    xt_sample_room room;
    xt_stats stats = xt_stats_of_sample(&(xt_sample){ns, ns, host_ns}, xt_wall_clock_us(), &room);
    bound_entries(intake, &key);
    XT_TRY(xt_table_add_stats(&intake->table, &key, 0, &stats));
    xt_store_lock(intake->store);
    exectime_status *status = xt_store_add_stats(intake->store, &key, 0, &stats);
    xt_store_unlock(intake->store);
    return status;
}

static void add_to_timeline(record_intake *intake, const record_sample *sample, const xt_key *key,
                            const char *name, const char *device)
{
    size_t slot = ((size_t)sample->process * 16 + sample->queue) % RECORD_CLOCK_SLOTS;
    int64_t start_ns = xt_stamps_align(&sample->stamps, sample->before_ns, sample->after_ns,
                                       &intake->clock_offsets[slot]);
    xt_slice slice = {
        .name = name,
        .category = key->series.transfer            ? "transfer"
                    : sample->kind == RECORD_KERNEL ? "kernel"
                                                    : "command",
        .start_ns = start_ns,
        .end_ns = start_ns + (int64_t)(sample->stamps.end - sample->stamps.start),
        .backend = key->series.backend,
        .to = key->series.transfer ? key->series.name : NULL,
        .shape = key->shape,
        .size = key->size,
    };
    char queue[RECORD_TEXT_BYTES + 64];
    snprintf(queue, sizeof queue, "queue %d.%u on %s", (int)sample->process, sample->queue, device);
    xt_timeline_speak_for(intake->timeline, sample->process, sample->program);
    xt_timeline_add_launch(intake->timeline, sample->thread, sample->before_ns, queue, &slice);
}

/* The sender shares its memory with a program that may have overwritten it. */
static bool is_sane(const record_sample *sample)
{
    return (unsigned)sample->kind <= RECORD_TO_HOST && sample->dimensions <= RECORD_DIMENSIONS &&
           sample->bytes <= INT64_MAX &&
           sample->stamps.end - sample->stamps.start <= INT64_MAX / 2 && 0 <= sample->before_ns &&
           sample->before_ns <= sample->after_ns;
}

static exectime_status *take(record_intake *intake, record_message *message)
{
    const record_sample *sample = &message->sample;
    if (!is_sane(sample))
        return xt_error(EXECTIME_ERROR_FORMAT, "a sample arrived damaged");
    char *name = message->texts;
    char *device = name + strlen(name) + 1;
    xt_name_repair(name);
    xt_name_repair(device);
    char *shape;
    XT_TRY(format_shape(sample, &shape));
    xt_key key = {series_of(intake, sample->kind, name, device), sample->bytes, shape};
    int64_t ns = (int64_t)(sample->stamps.end - sample->stamps.start);
    exectime_status *status = add_to_store(intake, sample, key, ns);
    if (!status) {
        intake->counts[sample->kind]++;
        intake->total_ns[sample->kind] = xt_add_ns(intake->total_ns[sample->kind], ns);
        if (intake->timeline)
            add_to_timeline(intake, sample, &key, name, device);
    }
    free(shape);
    return status;
}

bool record_intake_drain(record_intake *intake, record_channel *channel)
{
    record_message message;
    size_t taken = 0;
    for (; taken < BATCH && record_channel_receive(channel, &message); taken++) {
        exectime_status *refusal = take(intake, &message);
        if (refusal && intake->refused++ == 0)
            intake->first_refusal = refusal;
        else
            exectime_status_free(refusal);
    }
    if (taken && intake->timeline)
        xt_timeline_flush(intake->timeline);
    return taken < BATCH;
}
