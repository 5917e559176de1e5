#include "observer/profiler/samples.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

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
    xt_run *run;
    const xt_workload_key *workload;
    double tick_ns; /* 0 if readings in ticks are not to be trusted */
    xt_shard *shard;
    uint64_t count; /* with those that were lost */
    uint64_t folded_shapes;
    uint64_t folded_labels;
    uint64_t lost[XT_LOSS_KINDS];
    const xt_op_name *first_lost[XT_LOSS_KINDS];
} delivery;

static delivery begin_delivery(xt_run *run, const xt_workload_key *workload, double tick_ns,
                               size_t thread_number)
{
    xt_shard *shard = shard_for(sampler_of(run), thread_number);
    if (shard)
        xt_shard_open(shard, workload);
    return (delivery){.run = run, .workload = workload, .tick_ns = tick_ns, .shard = shard};
}

static void lose(delivery *to, xt_loss kind, const xt_op_name *name)
{
    if (!to->lost[kind]++)
        to->first_lost[kind] = name;
}

static void deliver_any(delivery *to, const xt_reading *reading, int64_t when_us)
{
    const xt_subject *subject = &reading->subject;
    xt_sample sample = {.ns = reading->elapsed, .host_ns = reading->host_ns};
    if (sample.host_ns == XT_IN_TICKS) {
        if (to->tick_ns == 0) {
            lose(to, XT_UNTRUSTED, subject->name);
            return;
        }
        sample.ns = sample.host_ns = xt_ticks_in_ns(sample.ns, to->tick_ns);
    }
    sample.self_ns = sample.ns > reading->nested_ns ? sample.ns - reading->nested_ns : 0;
    const xt_node *node = xt_node_named(subject->name);
    const xt_shape *shape = subject->detail;
    /* An op that is mostly the ops in it leaves its work to them, so that a block counts it once.
     */
    bool is_wrapper = reading->nested_ns > sample.ns / 2;
    shape = to->workload && !is_wrapper ? shape : shape->plain;
    const xt_numbered_layer *layer = to->workload && !shape->key.layer ? &node->layer : NULL;
    if (!to->shard ||
        !xt_shard_add(to->shard, &shape->key, layer, &sample, when_us,
                      is_wrapper ? 0 : subject->work, is_wrapper ? 0 : subject->bytes)) {
        lose(to, XT_DROPPED, subject->name);
        return;
    }
    to->folded_shapes += shape->is_folded;
    to->folded_labels += node->is_folded;
}

/* For a subject that is no pair, and so has a tally for its shape and one for its layer. */
static bool deliver_usual_unpaired(const xt_shard *shard, const xt_subject *subject, int64_t ns,
                                   int64_t when_us)
{
    const xt_shape *shape = subject->detail;
    const xt_node *node = xt_node_named(subject->name);
    xt_tally *of_key = xt_tallies_find(&shard->keys, shape->key.number);
    xt_tally *of_layer = xt_tallies_find(&shard->layers, node->layer.number);
    uint32_t index = xt_bucket_index(ns);
    if (shape->is_folded || node->is_folded || !xt_tally_takes_usual(of_key, index) ||
        !xt_tally_takes_usual(of_layer, index))
        return false;
    xt_tally_add_usual_to_key(of_key, ns, index, when_us);
    xt_tally_add_usual(of_layer, ns, index);
    of_layer->work = xt_add_count(of_layer->work, subject->work);
    of_layer->bytes = xt_add_count(of_layer->bytes, subject->bytes);
    return true;
}

/* Returns the first reading that is not a usual one, or `end`. */
static const xt_reading *deliver_usual(const delivery *to, const xt_reading *reading,
                                       const xt_reading *end, int64_t when_us)
{
    const xt_tallies keys = to->shard->keys;
    const double tick_ns = to->tick_ns;
    for (; reading < end && reading->host_ns == XT_IN_TICKS && !reading->nested_ns;
         reading++, when_us++) {
        int64_t ns = xt_ticks_in_ns(reading->elapsed, tick_ns);
        uint32_t index = xt_bucket_index(ns);
        uint64_t number = xt_subject_pair_number(&reading->subject);
        xt_tally *tally = xt_tallies_find(&keys, number);
        if (xt_tally_takes_usual(tally, index))
            xt_tally_add_usual_to_key(tally, ns, index, when_us);
        else if (number <= INT64_MAX ||
                 !deliver_usual_unpaired(to->shard, &reading->subject, ns, when_us))
            break;
    }
    return reading;
}

/* They are dated a microsecond apart, which keeps their order. */
static void deliver(delivery *to, const xt_reading *readings, size_t count)
{
    const bool may_be_usual = to->workload && to->tick_ns > 0;
    int64_t first_us = xt_wall_clock_us() - (int64_t)count + 1;
    first_us = first_us > XT_RECENT_SAMPLES ? first_us : XT_RECENT_SAMPLES;
    to->count += count;
    for (size_t i = 0; i < count; i++) {
        if (may_be_usual && xt_shard_takes_usual(to->shard))
            i = (size_t)(deliver_usual(to, readings + i, readings + count, first_us + (int64_t)i) -
                         readings);
        if (i < count)
            deliver_any(to, &readings[i], first_us + (int64_t)i);
    }
}

static void deliver_run(delivery *to, int64_t latency_ns, bool is_timed)
{
    if (to->workload && !to->run->is_body &&
        !(to->shard && xt_shard_add_run(to->shard, latency_ns, is_timed))) {
        to->count++;
        lose(to, XT_DROPPED, NULL);
    }
}

static void end_delivery(const delivery *to)
{
    static const char *const causes[] = {
        [XT_DROPPED] = "out of memory",
        [XT_UNTRUSTED] = "the processor's counter ran backwards or jumped during its run, so later "
                         "runs use the steady clock"};
    xt_sampler *sampler = sampler_of(to->run);
    if (to->shard)
        xt_shard_close(to->shard);
    sampler->added += to->count - to->lost[XT_DROPPED] - to->lost[XT_UNTRUSTED];
    if (to->folded_shapes)
        sampler->folded_shapes += to->folded_shapes;
    if (to->folded_labels)
        sampler->folded_labels += to->folded_labels;
    for (xt_loss kind = 0; kind < XT_LOSS_KINDS; kind++)
        if (to->lost[kind])
            xt_losses_add(&sampler->tracker.losses, kind, to->lost[kind], to->first_lost[kind],
                          causes[kind]);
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

/* A run's workload has the devices that it used. For a part of a run, those must be foreseen. */
static void choose_workload(sampled_run *run, bool is_whole)
{
    xt_sampler *sampler = sampler_of(&run->run);
    uint64_t devices = run->run.devices, usual = sampler->catalog.usual_devices;
    if (!is_whole && !(devices & ~usual))
        devices = usual;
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
        delivery to = begin_delivery(&run->run, run->workload, 0, 0);
        deliver(&to, run->held.items, run->held.count);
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

static double checked_tick_ns(const xt_run *run, const xt_moment *now)
{
    double tick_ns = run->clock_ran_backwards ? 0 : xt_tick_ns_between(&run->began, now);
    if (tick_ns == 0)
        xt_counter_distrust();
    return tick_ns;
}

static void add_spilled(xt_run *run, const xt_thread *thread, const xt_readings *readings)
{
    sampled_run *own = (sampled_run *)run;
    xt_moment now = xt_moment_now(run->began.of_counter);
    double tick_ns = checked_tick_ns(run, &now);
    note_devices(run, readings);
    xt_mutex_lock(&run->tracker->pending.mutex);
    if (!own->is_decided && !own->is_set_aside) {
        own->is_set_aside = true;
        sampler_of(run)->set_aside_count += own->held.count;
    }
    bool is_held = tick_ns > 0 && hold_back(own, readings->items, readings->count, tick_ns);
    bool is_uncounted = !is_held && decide(own, false);
    xt_mutex_unlock(&run->tracker->pending.mutex);
    if (is_held || run->is_cancelled)
        return;
    delivery to = begin_delivery(run, own->workload, tick_ns, thread->number);
    deliver(&to, readings->items, readings->count);
    deliver_run(&to, -1, is_uncounted);
    end_delivery(&to);
}

static void add_ended(xt_run *run, const xt_lane *lanes, const xt_moment *end)
{
    xt_sampler *sampler = sampler_of(run);
    double tick_ns = checked_tick_ns(run, end);
    if (tick_ns == 0)
        run->is_partial = true;
    for (const xt_lane *lane = lanes; lane; lane = lane->next)
        note_devices(run, &lane->readings);
    xt_turns_end_run(&sampler->turns, run);
    if (!run->is_body && !run->is_partial && !run->is_cancelled &&
        run->devices != sampler->catalog.usual_devices)
        sampler->catalog.usual_devices = run->devices;
    xt_mutex_lock(&run->tracker->pending.mutex);
    bool is_uncounted = decide((sampled_run *)run, true);
    xt_mutex_unlock(&run->tracker->pending.mutex);
    if (run->is_cancelled)
        return;
    delivery to = begin_delivery(run, ((sampled_run *)run)->workload, tick_ns,
                                 lanes ? lanes->thread->number : 0);
    for (const xt_lane *lane = lanes; lane; lane = lane->next)
        deliver(&to, lane->readings.items, lane->readings.count);
    bool has_latency = !run->is_partial && !sampler->without_latency;
    deliver_run(&to, has_latency ? end->ns - run->began.ns : -1, is_uncounted);
    end_delivery(&to);
}

static void add_settled(xt_span *span)
{
    sampled_run *run = (sampled_run *)span->run;
    xt_reading reading = {span->subject, span->ns, span->nested_ns, span->host_ns};
    if (!span->is_wanted || run->run.is_cancelled || hold_back(run, &reading, 1, 0))
        return;
    bool is_uncounted = decide(run, false);
    delivery to = begin_delivery(&run->run, run->workload, 0, 0);
    deliver(&to, &reading, 1);
    if (is_uncounted)
        deliver_run(&to, -1, true);
    end_delivery(&to);
}

static void forget_parents_samples(xt_run *run)
{
    sampled_run *own = (sampled_run *)run;
    own->held.count = sampler_of(run)->set_aside_count = 0;
    own->workload = NULL;
}

const xt_tracker_client xt_sampler_client = {
    .span_size = sizeof(xt_span),
    .run_size = sizeof(sampled_run),
    .batch = 256,
    .links_containers = true,
    .settled = add_settled,
    .ended = add_ended,
    .spilled = add_spilled,
    .inherited = forget_parents_samples,
};

void xt_sampler_release(xt_sampler *sampler)
{
    xt_pending_collect(&sampler->tracker.pending);
    for (size_t i = 0; i < XT_MAX_SHARDS; i++)
        xt_shard_free(sampler->shards[i]);
    for (xt_run *run = sampler->tracker.runs.made; run; run = run->next_made)
        free(((sampled_run *)run)->held.items);
    xt_tracker_release(&sampler->tracker);
    xt_catalog_release(&sampler->catalog);
}
