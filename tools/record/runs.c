#include "tools/record/runs.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#define MAX_STRETCHES 256
#define MAX_STRETCH_COMMANDS 65536
#define MAX_PATTERNS 64

typedef struct record_label {
    UT_hash_handle hh;
    char text[];
} record_label;

typedef struct stretch_command {
    const record_group *group;
    const char *label;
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
    XT_HASH_FREE(runs->labels, free);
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

/* A lasting copy. NULL past the limit, or without memory. */
static const char *keep_label(record_runs *runs, const char *text)
{
    size_t length = strlen(text);
    record_label *label;
    HASH_FIND(hh, runs->labels, text, length, label);
    if (!label && HASH_COUNT(runs->labels) < XT_MAX_LAYERS &&
        (label = calloc(1, sizeof *label + length + 1))) {
        HASH_ADD_KEYPTR(hh, runs->labels, memcpy(label->text, text, length), length, label);
        label = XT_HASH_KEEP(label);
    }
    return label ? label->text : NULL;
}

/* Commands of one group and label, so that their layer is looked up once. */
static exectime_status *add_commands(xt_workload **into, const stretch_command *first, size_t count)
{
    xt_layer_key layer = first->group->layer;
    layer.label = first->label;
    uint64_t bytes = xt_key_bytes(&first->group->key);
    if (count == 1)
        return xt_workloads_add_sample(into, &RECORD_KEY, &layer, &first->sample, 0, bytes);
    xt_layer_stats stats = {.bytes = xt_multiply_count(bytes, count)};
    exectime_status *status = NULL;
    for (size_t i = 0; i < count && !status; i++) {
        xt_sample_room room;
        xt_stats one = xt_stats_of_sample(&first[i].sample, 0, &room);
        status = xt_stats_merge_times(&stats.times, &one);
    }
    if (!status)
        status = xt_workloads_add_layer(into, &RECORD_KEY, &layer, &stats);
    xt_stats_release(&stats.times);
    return status;
}

exectime_status *record_runs_add(record_runs *runs, const record_message *message,
                                 const record_group *group, const char *label,
                                 const xt_sample *sample)
{
    runs->kernels += group->kind == RECORD_KERNEL;
    if (label[0] && !runs->has_labels) {
        runs->has_labels = true;
        runs->setup = runs->layers;
        runs->layers = NULL;
    }
    if (label[0])
        XT_TRY(add_commands(&runs->layers, &(stretch_command){group, label, *sample}, 1));
    if (runs->patternless)
        return NULL;
    const char *kept = label[0] ? keep_label(runs, label) : group->layer.label;
    if (!kept || !extend_stretch(runs, message, (stretch_command){group, kept, *sample}))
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

static exectime_status *add_to_pattern(pattern *known, const stretch *ended, int64_t end_ns)
{
    const stretch_command *end = ended->commands + ended->count;
    for (const stretch_command *first = ended->commands, *next = first; first < end; first = next) {
        while (next < end && next->group == first->group && next->label == first->label)
            next++;
        XT_TRY(add_commands(&known->workload, first, (size_t)(next - first)));
    }
    return xt_workloads_add_run(&known->workload, &RECORD_KEY, end_ns - ended->start_ns, true);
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

exectime_status *record_runs_note(record_runs *runs, const record_message_room *room)
{
    const record_message *message = &room->message;
    int64_t end_ns = message->timing.after_ns;
    if (message->kind == RECORD_RANGE) {
        bool ends_round;
        XT_TRY(record_ranges_add(&runs->ranges, message, record_unpack(room).name, &ends_round));
        return ends_round ? xt_workloads_move(&runs->in_rounds, &runs->layers) : NULL;
    }
    stretch *ended = stretch_of(runs, message);
    if (!ended)
        return NULL;
    HASH_DEL(runs->stretches, ended);
    /* With another count, the wait was for only some of the commands. */
    if (ended->count == message->timing.end_launch && ended->start_ns <= end_ns &&
        !end_stretch(runs, ended, end_ns))
        give_up_patterns(runs);
    free_stretch(ended);
    return NULL;
}

static exectime_status *add_run(void *workload, const record_message *last, int64_t start_ns,
                                int64_t ns)
{
    (void)last;
    (void)start_ns;
    return xt_workloads_add_run(workload, &RECORD_KEY, ns, true);
}

exectime_status *record_runs_workload(const record_runs *runs, uint64_t counted, bool is_cut_short,
                                      xt_workload **workload)
{
    *workload = NULL;
    XT_TRY(record_ranges_visit_runs(&runs->ranges, add_run, workload));
    bool is_marked = *workload && !counted;
    const pattern *only = only_repeating(runs);
    if (!counted && !is_marked && only && only->kernels > runs->kernels / 2)
        return xt_workloads_merge(workload, only->workload);
    /* Marked runs have labels, so what came before any label is in no run. */
    if (!is_marked)
        XT_TRY(xt_workloads_merge(workload, runs->setup));
    XT_TRY(xt_workloads_merge(workload, runs->in_rounds));
    if (!is_marked || !(is_cut_short || record_ranges_are_cut_short(&runs->ranges)))
        XT_TRY(xt_workloads_merge(workload, runs->layers));
    if (counted && *workload)
        (*workload)->timed_runs = counted;
    return NULL;
}

void record_runs_release(record_runs *runs)
{
    give_up_patterns(runs);
    xt_workloads_free(&runs->layers);
    xt_workloads_free(&runs->setup);
    xt_workloads_free(&runs->in_rounds);
    record_ranges_release(&runs->ranges);
}
