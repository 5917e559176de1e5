#include "tools/record/runs.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#define MAX_STRETCHES 256
#define MAX_STRETCH_COMMANDS 65536
#define MAX_PATTERNS 64

typedef struct stretch_command {
    const record_group *group;
    const xt_layer_key *layer;
    xt_sample sample;
} stretch_command;

/* What one thread has launched since it last waited. */
typedef struct record_stretch {
    UT_hash_handle hh;
    pid_t thread;
    int64_t start_ns;
    stretch_command *commands;
    size_t count;
    size_t capacity;
} stretch;

/* The stretches that had the same commands. */
typedef struct record_pattern {
    UT_hash_handle hh;
    uint64_t signature;
    uint64_t kernels;
    xt_workload *workload;
} pattern;

static void free_stretch(stretch *open)
{
    free(open->commands);
    free(open);
}

static void free_pattern(pattern *known)
{
    xt_workloads_free(&known->workload);
    free(known);
}

static void give_up_patterns(record_runs *runs)
{
    XT_HASH_FREE(runs->stretches, free_stretch);
    XT_HASH_FREE(runs->patterns, free_pattern);
    runs->patternless = true;
}

static stretch *stretch_of(const record_runs *runs, const record_message *message)
{
    stretch *open;
    HASH_FIND(hh, runs->stretches, &message->timing.thread, sizeof open->thread, open);
    return open;
}

/* False past a limit, or without memory. */
static bool extend_stretch(record_runs *runs, const record_message *message,
                           stretch_command command)
{
    stretch *open = stretch_of(runs, message);
    if (!open) {
        if (HASH_COUNT(runs->stretches) == MAX_STRETCHES || !(open = calloc(1, sizeof *open)))
            return false;
        open->thread = message->timing.thread;
        open->start_ns = INT64_MAX;
        HASH_ADD(hh, runs->stretches, thread, sizeof open->thread, open);
        if (!XT_HASH_KEEP(open))
            return false;
    }
    if (open->count == MAX_STRETCH_COMMANDS)
        return false;
    exectime_status *status = XT_RESERVE(open->commands, open->capacity, open->count + 1);
    exectime_status_free(status);
    if (status)
        return false;
    open->commands[open->count++] = command;
    if (message->timing.before_ns < open->start_ns)
        open->start_ns = message->timing.before_ns;
    return true;
}

exectime_status *record_runs_add(record_runs *runs, const record_message *message,
                                 const record_group *group, const char *label,
                                 const xt_sample *sample)
{
    runs->kernels += group->kind == RECORD_KERNEL;
    const xt_layer_key *layer = &group->layer;
    if (label[0] && !runs->has_labels) {
        runs->has_labels = true;
        runs->setup = runs->layers;
        runs->layers = NULL;
    }
    if (label[0]) {
        xt_layer_key labelled = group->layer;
        labelled.label = label;
        XT_TRY(xt_workloads_add_sample(&runs->layers, &RECORD_DRAFT, &labelled, sample, group->work,
                                       group->key.size));
        /* That has a lasting copy of the label, unless there are too many. */
        const xt_layer *kept =
            runs->patternless ? NULL : xt_workload_find_layer(runs->layers, &labelled);
        layer = kept ? &kept->key : NULL;
    }
    if (!runs->patternless &&
        (!layer || !extend_stretch(runs, message, (stretch_command){group, layer, *sample})))
        give_up_patterns(runs);
    return NULL;
}

static bool repeats(const pattern *known)
{
    return known->workload && known->workload->timed_runs > 1;
}

/* NULL if none repeats, or several do. */
static pattern *only_repeating(const record_runs *runs)
{
    pattern *only = NULL;
    for (pattern *known = runs->patterns; known; known = known->hh.next) {
        if (repeats(known) && only)
            return NULL;
        if (repeats(known))
            only = known;
    }
    return only;
}

static pattern *pattern_of(record_runs *runs, uint64_t signature)
{
    pattern *known;
    HASH_FIND(hh, runs->patterns, &signature, sizeof signature, known);
    if (known || HASH_COUNT(runs->patterns) == MAX_PATTERNS || !(known = calloc(1, sizeof *known)))
        return known;
    known->signature = signature;
    HASH_ADD(hh, runs->patterns, signature, sizeof signature, known);
    return XT_HASH_KEEP(known);
}

/* Commands of one group and layer, so that the layer is looked up once. */
static exectime_status *add_to_layer(pattern *known, const stretch_command *commands, size_t count)
{
    const record_group *group = commands->group;
    if (count == 1)
        return xt_workloads_add_sample(&known->workload, &RECORD_DRAFT, commands->layer,
                                       &commands->sample, group->work, group->key.size);
    xt_layer_stats stats = {.work = xt_multiply_count(group->work, count),
                            .bytes = xt_multiply_count(group->key.size, count)};
    exectime_status *status = NULL;
    for (size_t i = 0; i < count && !status; i++) {
        xt_sample_room room;
        xt_stats one = xt_stats_of_sample(&commands[i].sample, 0, &room);
        one.host_times.length = 0;
        status = xt_stats_merge(&stats.times, &one);
    }
    if (!status)
        status = xt_workloads_add_layer(&known->workload, &RECORD_DRAFT, commands->layer, &stats);
    xt_stats_release(&stats.times);
    return status;
}

static exectime_status *add_to_pattern(pattern *known, const stretch *ended, int64_t end_ns)
{
    for (size_t first = 0, next; first < ended->count; first = next) {
        const stretch_command *commands = ended->commands;
        for (next = first; next < ended->count && commands[next].group == commands[first].group &&
                           commands[next].layer == commands[first].layer;)
            next++;
        XT_TRY(add_to_layer(known, commands + first, next - first));
    }
    return xt_workloads_add_run(&known->workload, &RECORD_DRAFT, end_ns - ended->start_ns, true);
}

/* False if patterns are of no more use. */
static bool end_stretch(record_runs *runs, const stretch *ended, int64_t end_ns)
{
    /* A sum, since commands on several queues finish in any order. */
    uint64_t signature = 0;
    uint64_t kernels = 0;
    for (size_t i = 0; i < ended->count; i++) {
        const record_group *group = ended->commands[i].group;
        signature += group->hh.hashv | UINT64_C(1) << 40;
        kernels += group->kind == RECORD_KERNEL;
    }
    if (!kernels)
        return true;
    pattern *known = pattern_of(runs, signature);
    if (!known)
        return false;
    known->kernels += kernels;
    exectime_status *status = add_to_pattern(known, ended, end_ns);
    exectime_status_free(status);
    return !status && (!repeats(known) || only_repeating(runs));
}

exectime_status *record_runs_note(record_runs *runs, const record_message *message)
{
    int64_t end_ns = message->timing.after_ns;
    if (message->kind == RECORD_RUN) {
        int64_t ns = end_ns - message->timing.before_ns;
        return xt_stats_add(&runs->marked, &(xt_sample){ns, ns, ns});
    }
    stretch *ended = stretch_of(runs, message);
    if (!ended)
        return NULL;
    HASH_DEL(runs->stretches, ended);
    /* With another count, the wait was for only some of the commands. */
    if (ended->count == message->work && ended->start_ns <= end_ns &&
        !end_stretch(runs, ended, end_ns))
        give_up_patterns(runs);
    free_stretch(ended);
    return NULL;
}

/* The layers to keep, with their runs. */
static xt_workload choose(const record_runs *runs, uint64_t counted)
{
    const pattern *only = only_repeating(runs);
    if (!counted && !runs->marked.count && only && only->kernels > runs->kernels / 2)
        return *only->workload;
    return (xt_workload){.layers = runs->layers->layers,
                         .latency = runs->marked,
                         .timed_runs = counted ? counted : runs->marked.count};
}

/* Layers of a known number of runs and of an unknown one would add up to a false time per run. */
static exectime_status *add_to_store(record_runs *runs, exectime_store *store,
                                     const xt_workload_key *key, xt_workload *chosen)
{
    const xt_workload *stored = xt_workloads_find(store->table.workloads, key);
    if (stored && stored->timed_runs && !chosen->timed_runs) {
        runs->caveat = "no runs were seen, and the store has this workload with runs, so only "
                       "entries were added: give --runs, or another name with --workload";
        return NULL;
    }
    if (stored && stored->layers && !stored->timed_runs && chosen->timed_runs) {
        runs->caveat = "the store has this workload without runs, so its layers get no time per "
                       "run: give another name with --workload";
        chosen->timed_runs = 0;
    }
    XT_TRY(xt_store_add_runs(store, key, &chosen->latency, chosen->timed_runs));
    for (const xt_layer *layer = chosen->layers; layer; layer = layer->hh.next)
        XT_TRY(xt_store_add_layer(store, key, &layer->key, &layer->stats));
    return xt_stats_merge(&runs->kept, &chosen->latency);
}

exectime_status *record_runs_finish(record_runs *runs, exectime_store *store, const char *name,
                                    uint64_t counted)
{
    /* Marked runs have labels, so what came before any is in no run. */
    if (counted || !runs->marked.count)
        XT_TRY(xt_workloads_merge(&runs->layers, runs->setup));
    if (!runs->layers)
        return NULL;
    xt_workload chosen = choose(runs, counted);
    char devices[XT_MAX_DEVICES_BYTES + 1] = "";
    for (const xt_layer *layer = chosen.layers; layer; layer = layer->hh.next)
        XT_TRY(xt_devices_add(devices, layer->key.backend, layer->key.device));
    xt_store_lock(store);
    exectime_status *status =
        add_to_store(runs, store, &(xt_workload_key){name ? name : "", devices, 0}, &chosen);
    xt_store_unlock(store);
    return status;
}

void record_runs_release(record_runs *runs)
{
    give_up_patterns(runs);
    xt_workloads_free(&runs->layers);
    xt_workloads_free(&runs->setup);
    xt_stats_release(&runs->marked);
    xt_stats_release(&runs->kept);
}
