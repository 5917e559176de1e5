#include "observer/profiler/samples.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

/* As a reading's host_ns: the op was cancelled or lost, and has no time. */
#define MISSED (-2)

/* Threads share shards where one for each would take more than this. */
#define MAX_BYTES_IN_SHARDS (3 * XT_MAX_SHARD_BYTES)

/* The pending list's mutex guards what follows the xt_run. */
typedef struct sampled_run {
    xt_run run;
    bool is_decided;                 /* until then, its samples are held back */
    bool is_set_aside;               /* `held` has the readings that a lane had no room for too */
    const xt_workload_key *workload; /* NULL if it is left out of latency and layers */
    xt_readings held; /* from devices. It moves only under the runs' lock, which fork() waits for */
} sampled_run;

static xt_sampler *sampler_of(const xt_run *run)
{
    return (xt_sampler *)run->tracker;
}

xt_run *xt_sampler_run_begin(xt_sampler *sampler)
{
    sampled_run *run = (sampled_run *)xt_turns_begin_run(&sampler->turns, &sampler->tracker);
    if (run) {
        run->is_decided = false;
        run->workload = NULL;
    }
    return (xt_run *)run;
}

static size_t limit_shards(xt_sampler *sampler)
{
    const xt_catalog *catalog = &sampler->catalog;
    /* A pair takes the place of its shape. */
    size_t pairs = catalog->pairs.count, nodes = catalog->nodes.count;
    size_t shapes = catalog->shapes.count + catalog->folded_shapes.count;
    size_t bytes = xt_shard_bytes_for(shapes > pairs ? shapes : pairs, nodes);
    size_t limit = XT_MAX_SHARDS;
    if (bytes > MAX_BYTES_IN_SHARDS / XT_MAX_SHARDS)
        limit = MAX_BYTES_IN_SHARDS / bytes;
    if (limit != sampler->shard_limit)
        for (size_t i = atomic_exchange(&sampler->shard_limit, limit); i > limit; i--)
            if (sampler->shards[i - 1])
                xt_shard_shrink(sampler->shards[i - 1]);
    return limit;
}

/* NULL without memory. */
static xt_shard *shard_for(xt_sampler *sampler, size_t thread_number)
{
    _Atomic(xt_shard *) *place = &sampler->shards[thread_number % limit_shards(sampler)];
    xt_shard *shard = *place;
    if (shard)
        return shard;
    xt_shard *made = xt_shard_new(sampler->catalog.store);
    if (atomic_compare_exchange_strong(place, &shard, made))
        return made;
    xt_shard_free(made);
    return shard;
}

/* Samples on their way into one shard. */
typedef struct delivery {
    xt_sampler *sampler;
    const xt_workload_key *workload;
    xt_shard *shard;
    bool has_memory; /* once it is false, the rest is dropped */
    uint64_t added;
    uint64_t dropped;
    const xt_op_name *first_dropped;
    uint64_t folded_shapes;
    uint64_t folded_labels;
} delivery;

static delivery begin_delivery(xt_sampler *sampler, const xt_workload_key *workload,
                               size_t thread_number)
{
    xt_shard *shard = shard_for(sampler, thread_number);
    return (delivery){.sampler = sampler,
                      .workload = workload,
                      .shard = shard,
                      .has_memory = shard && xt_shard_open(shard, workload)};
}

static void end_delivery(const delivery *to)
{
    if (to->shard)
        xt_shard_close(to->shard);
    to->sampler->added += to->added;
    if (to->dropped)
        xt_losses_add(&to->sampler->tracker.losses, XT_DROPPED, to->dropped, to->first_dropped,
                      "out of memory");
    if (to->folded_shapes)
        to->sampler->folded_shapes += to->folded_shapes;
    if (to->folded_labels)
        to->sampler->folded_labels += to->folded_labels;
}

/* The one way into the store for a sample. */
__attribute__((always_inline)) static inline bool add_sample(delivery *to, xt_shard *shard,
                                                             bool has_layers,
                                                             const xt_subject *subject,
                                                             xt_sample sample, int64_t when_us)
{
    const xt_shape *shape = subject->detail;
    /* An op that is mostly the ops in it leaves its work to them, so a block counts it once. */
    bool is_wrapper = sample.ns - sample.self_ns > (int64_t)((uint64_t)sample.ns / 2);
    if (__builtin_expect(subject->pair_number && has_layers && !is_wrapper, true))
        return xt_shard_add(shard, &shape->key, subject->pair_number, NULL, sample, when_us, 0, 0);
    const xt_node *node = xt_node_named(subject->name);
    to->folded_shapes += shape->is_folded;
    to->folded_labels += node->is_folded;
    return xt_shard_add(shard, &shape->plain->key, shape->plain->key.number,
                        has_layers ? &node->layer : NULL, sample, when_us,
                        is_wrapper ? 0 : subject->work, is_wrapper ? 0 : subject->bytes);
}

/* Samples are dated a microsecond apart, which keeps their order. */
static void deliver(delivery *to, const xt_reading *reading, size_t count, double tick_ns)
{
    const xt_reading *end = reading + count;
    xt_shard *shard = to->shard;
    int64_t when_us = xt_wall_clock_us() - (int64_t)count + 1;
    when_us = when_us > XT_RECENT_SAMPLES ? when_us : XT_RECENT_SAMPLES;
    /* The host_ns of the most common case. Without a workload, no reading is that case. */
    const int64_t common = to->workload ? XT_IN_TICKS : INT64_MIN;
    to->added += count;
    for (bool has_memory = to->has_memory; has_memory && reading < end; reading++, when_us++) {
        const xt_subject *subject = &reading->subject;
        bool added;
        /* The first case is the last with constants, which lets the compiler drop most of it. */
        if (__builtin_expect(!((reading->host_ns ^ common) | reading->nested_ns), true)) {
            int64_t ns = xt_ticks_in_ns(reading->elapsed, tick_ns);
            added = add_sample(to, shard, true, subject, (xt_sample){ns, ns, ns}, when_us);
        } else if (reading->host_ns == MISSED) {
            added = !to->workload ||
                    xt_shard_add_missed_call(shard, &xt_node_named(subject->name)->layer);
            to->added -= added;
        } else {
            bool in_ticks = reading->host_ns == XT_IN_TICKS;
            int64_t ns = in_ticks ? xt_ticks_in_ns(reading->elapsed, tick_ns) : reading->elapsed;
            xt_sample sample = {ns, ns > reading->nested_ns ? ns - reading->nested_ns : 0,
                                in_ticks ? ns : reading->host_ns};
            added = add_sample(to, shard, to->workload, subject, sample, when_us);
        }
        if (!added)
            break;
    }
    if (reading == end)
        return;
    to->has_memory = false;
    to->added -= (uint64_t)(end - reading);
    to->first_dropped = to->first_dropped ? to->first_dropped : reading->subject.name;
    to->dropped += (uint64_t)(end - reading);
}

static void deliver_run(delivery *to, const xt_run *run, int64_t latency_ns, bool is_timed)
{
    if (to->workload && !run->is_body &&
        !(to->has_memory && xt_shard_add_run(to->shard, latency_ns, is_timed)))
        to->dropped++;
}

/* An op on a device has told its run already, since its reading may come late. */
static void note_devices(xt_run *run, const xt_readings *readings)
{
    bool has_choice = sampler_of(run)->catalog.device_count > 1;
    uint64_t devices = 0;
    for (size_t i = 0; i < readings->count && (has_choice || !i); i++)
        devices |= readings->items[i].subject.name->devices;
    run->devices |= devices;
}

/* A run's workload has the devices that it used. Part of a run is taken to use those of
 * the last whole one. */
static void choose_workload(sampled_run *run, bool is_whole)
{
    xt_sampler *sampler = sampler_of(&run->run);
    uint64_t devices = run->run.devices, expected = sampler->catalog.expected_devices;
    if (!is_whole && !(devices & ~expected))
        devices = expected;
    exectime_status *failure = xt_catalog_workload(&sampler->catalog, devices, &run->workload);
    if (failure)
        xt_losses_add_failure(&sampler->tracker.losses, XT_DROPPED, NULL, failure);
}

static void empty_held(sampled_run *run)
{
    if (run->is_set_aside) {
        sampler_of(&run->run)->set_aside_count -= run->held.count;
        /* The run may never end, and so must not keep its room for the next one. */
        xt_lock_take(&run->run.tracker->runs.lock);
        free(run->held.items);
        run->held = (xt_readings){0};
        run->is_set_aside = false;
        xt_lock_drop(&run->run.tracker->runs.lock);
    }
    run->held.count = 0;
}

/* Stops holding the run's samples back. It needs the pending list's mutex, and returns whether the
 * run has yet to be counted. */
static bool decide(sampled_run *run, bool has_ended)
{
    if (run->is_decided)
        return false;
    run->is_decided = true;
    if (!run->run.is_partial && !run->run.is_cancelled)
        choose_workload(run, has_ended && !run->run.is_body);
    if (run->held.count && !run->run.is_cancelled) {
        delivery to = begin_delivery(sampler_of(&run->run), run->workload, 0);
        deliver(&to, run->held.items, run->held.count, 0);
        end_delivery(&to);
    }
    empty_held(run);
    return true;
}

/* Needs the pending list's mutex. False if there is no room for them all. */
static bool hold_back(sampled_run *run, const xt_reading *readings, size_t count, double tick_ns)
{
    xt_sampler *sampler = sampler_of(&run->run);
    xt_readings *held = &run->held;
    size_t needed = held->count + count;
    if (run->is_decided || needed >= XT_MAX_HELD_READINGS ||
        (run->is_set_aside && sampler->set_aside_count + count > XT_MAX_SET_ASIDE_READINGS))
        return false;
    if (needed > held->capacity) {
        xt_lock_take(&sampler->tracker.runs.lock);
        exectime_status_free(XT_RESERVE(held->items, held->capacity, needed));
        xt_lock_drop(&sampler->tracker.runs.lock);
    }
    if (needed > held->capacity)
        return false;
    for (size_t i = 0; i < count; i++) {
        xt_reading *copy = &held->items[held->count++];
        *copy = readings[i];
        if (copy->host_ns == XT_IN_TICKS)
            copy->elapsed = copy->host_ns = xt_ticks_in_ns(copy->elapsed, tick_ns);
    }
    sampler->set_aside_count += run->is_set_aside ? count : 0;
    return true;
}

/* Nanoseconds for each tick since the run began, or 0 if the counter has failed. */
static double checked_tick_ns(const xt_run *run, const xt_moment *now)
{
    double tick_ns = run->clock_ran_backwards ? 0 : xt_tick_ns_between(&run->began, now);
    if (tick_ns == 0)
        xt_counter_distrust();
    return tick_ns;
}

/* Turns the readings of a counter that has failed into missed ones. */
static void distrust_ticks(xt_run *run, const xt_readings *readings)
{
    for (size_t i = 0; i < readings->count && !run->is_cancelled; i++) {
        if (readings->items[i].host_ns != XT_IN_TICKS)
            continue;
        readings->items[i].host_ns = MISSED;
        xt_losses_add(&run->tracker->losses, XT_UNTRUSTED, 1, readings->items[i].subject.name,
                      "the processor's counter ran backwards or jumped during its run, so later "
                      "runs use the steady clock");
    }
}

/* Needs the pending list's mutex. Readings of a run that may not have ended. */
static void add_early(sampled_run *run, const xt_reading *readings, size_t count, double tick_ns)
{
    if (run->run.is_cancelled || hold_back(run, readings, count, tick_ns))
        return;
    bool is_uncounted = decide(run, false);
    delivery to = begin_delivery(sampler_of(&run->run), run->workload, 0);
    deliver(&to, readings, count, tick_ns);
    if (is_uncounted)
        deliver_run(&to, &run->run, -1, true);
    end_delivery(&to);
}

static void add_spilled(xt_run *run, const xt_readings *readings)
{
    sampled_run *own = (sampled_run *)run;
    xt_moment now = xt_moment_now(run->began.of_counter);
    double tick_ns = checked_tick_ns(run, &now);
    if (tick_ns == 0)
        distrust_ticks(run, readings);
    note_devices(run, readings);
    xt_mutex_lock(&run->tracker->pending.mutex);
    if (!own->is_decided && !own->is_set_aside) {
        own->is_set_aside = true;
        sampler_of(run)->set_aside_count += own->held.count;
    }
    add_early(own, readings->items, readings->count, tick_ns);
    xt_mutex_unlock(&run->tracker->pending.mutex);
}

static void add_settled(xt_span *span)
{
    xt_reading reading = {span->subject, span->ns, span->nested_ns,
                          span->is_wanted ? span->host_ns : MISSED};
    if (span->is_wanted || !span->run->is_partial)
        add_early((sampled_run *)span->run, &reading, 1, 0);
}

static void add_missed(xt_run *run, const xt_subject *subject)
{
    if (run->is_partial)
        return;
    run->devices |= subject->name->devices;
    xt_mutex_lock(&run->tracker->pending.mutex);
    add_early((sampled_run *)run, &(xt_reading){*subject, .host_ns = MISSED}, 1, 0);
    xt_mutex_unlock(&run->tracker->pending.mutex);
}

/* Needs the pending list's mutex. */
static void add_skipped_runs(xt_sampler *sampler, size_t thread_number)
{
    uint64_t skips = xt_turns_skipped(&sampler->turns);
    if (skips == sampler->stored_skips || !sampler->latest_workload)
        return;
    delivery to = begin_delivery(sampler, sampler->latest_workload, thread_number);
    if (to.has_memory && xt_shard_add_skipped_runs(to.shard, skips - sampler->stored_skips,
                                                   sampler->latest_latency_ns))
        sampler->stored_skips = skips;
    end_delivery(&to);
}

void xt_sampler_add_skipped_runs(xt_sampler *sampler)
{
    xt_mutex_lock(&sampler->tracker.pending.mutex);
    add_skipped_runs(sampler, 0);
    xt_mutex_unlock(&sampler->tracker.pending.mutex);
}

static void add_ended(xt_run *run, const xt_lane *lanes, const xt_moment *end)
{
    sampled_run *own = (sampled_run *)run;
    xt_sampler *sampler = sampler_of(run);
    size_t thread_number = lanes ? lanes->thread->number : 0;
    double tick_ns = checked_tick_ns(run, end);
    if (tick_ns == 0)
        run->is_partial = true;
    for (const xt_lane *lane = lanes; lane; lane = lane->next) {
        note_devices(run, &lane->readings);
        if (tick_ns == 0)
            distrust_ticks(run, &lane->readings);
    }
    xt_turns_end_run(&sampler->turns, run);
    bool is_whole = !run->is_body && !run->is_partial && !run->is_cancelled;
    int64_t latency_ns = is_whole && !sampler->without_latency ? end->ns - run->began.ns : -1;
    if (is_whole && run->devices != sampler->catalog.expected_devices)
        sampler->catalog.expected_devices = run->devices;
    xt_mutex_lock(&run->tracker->pending.mutex);
    bool is_uncounted = decide(own, true);
    if (is_whole && sampler->turns.every > 1) {
        sampler->latest_workload = own->workload;
        sampler->latest_latency_ns = latency_ns > 0 ? latency_ns : 0;
        add_skipped_runs(sampler, thread_number);
    }
    xt_mutex_unlock(&run->tracker->pending.mutex);
    if (run->is_cancelled)
        return;
    delivery to = begin_delivery(sampler, own->workload, thread_number);
    for (const xt_lane *lane = lanes; lane; lane = lane->next)
        deliver(&to, lane->readings.items, lane->readings.count, tick_ns);
    deliver_run(&to, run, latency_ns, is_uncounted);
    end_delivery(&to);
}

static void forget_parents_samples(xt_run *run)
{
    sampled_run *own = (sampled_run *)run;
    own->held.count = sampler_of(run)->set_aside_count = 0;
    own->workload = NULL;
    sampler_of(run)->stored_skips = xt_turns_skipped(&sampler_of(run)->turns);
}

const xt_tracker_client xt_sampler_client = {
    .span_size = sizeof(xt_span),
    .run_size = sizeof(sampled_run),
    .batch = 256,
    .links_containers = true,
    .settled = add_settled,
    .ended = add_ended,
    .spilled = add_spilled,
    .missed = add_missed,
    .inherited = forget_parents_samples,
};

void xt_sampler_release(xt_sampler *sampler)
{
    xt_pending_collect(&sampler->tracker.pending);
    xt_sampler_add_skipped_runs(sampler);
    for (size_t i = 0; i < XT_MAX_SHARDS; i++)
        xt_shard_free(sampler->shards[i]);
    for (xt_run *run = sampler->tracker.runs.made; run; run = run->next_made)
        free(((sampled_run *)run)->held.items);
    xt_tracker_release(&sampler->tracker);
    xt_catalog_release(&sampler->catalog);
}
