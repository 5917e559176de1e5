#include "tools/record/ranges.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/hash.h"

#include <sys/param.h>

#define MAX_NAMES 256        /* a process with more has no runs */
#define MAX_RANGES (1 << 20) /* later ones are in no run */

/* From the first to the last of some ranges. */
typedef struct extent {
    int64_t start_ns, end_ns;
    uint64_t device_start_ns, device_end_ns;
    uint64_t first_launch, end_launch;
} extent;

typedef struct named_ranges {
    unsigned hash;
    size_t count;
    extent first; /* it joins a round only if the name comes again */
} named_ranges;

typedef struct record_process {
    UT_hash_handle hh;
    record_message last;
    named_ranges *names;
    size_t name_count, name_capacity;
    extent *rounds; /* the nth has the nth range of each name that repeats */
    size_t round_count, round_capacity;
} process;

static extent join(extent a, extent b)
{
    return (extent){MIN(a.start_ns, b.start_ns),
                    MAX(a.end_ns, b.end_ns),
                    MIN(a.device_start_ns, b.device_start_ns),
                    MAX(a.device_end_ns, b.device_end_ns),
                    MIN(a.first_launch, b.first_launch),
                    MAX(a.end_launch, b.end_launch)};
}

static exectime_status *add_to_round(process *from, size_t round, extent range)
{
    XT_TRY(XT_RESERVE(from->rounds, from->round_capacity, round + 1));
    from->rounds[round] = round < from->round_count ? join(from->rounds[round], range) : range;
    from->round_count = MAX(from->round_count, round + 1);
    return NULL;
}

/* The rounds that have all the names that repeat. `repeating` gets how many names do. */
static size_t complete_rounds(const process *from, size_t *repeating)
{
    size_t complete = from->round_count;
    *repeating = 0;
    for (size_t i = 0; i < from->name_count; i++) {
        if (from->names[i].count > 1) {
            complete = MIN(complete, from->names[i].count);
            ++*repeating;
        }
    }
    return complete;
}

static exectime_status *find_process(record_ranges *ranges, const record_message *message,
                                     process **found)
{
    HASH_FIND(hh, ranges->processes, &message->process, sizeof message->process, *found);
    if (!*found && (*found = calloc(1, sizeof **found))) {
        (*found)->last = *message;
        HASH_ADD(hh, ranges->processes, last.process, sizeof message->process, *found);
        *found = XT_HASH_KEEP(*found);
    }
    return *found ? NULL : xt_no_memory();
}

exectime_status *record_ranges_add(record_ranges *ranges, const record_message *message,
                                   const char *name, bool *ends_round)
{
    process *from;
    *ends_round = false;
    if (++ranges->count > MAX_RANGES)
        return NULL;
    XT_TRY(find_process(ranges, message, &from));
    if (from->name_count > MAX_NAMES)
        return NULL;
    from->last = *message;
    const record_timing *timing = &message->timing;
    extent range = {timing->before_ns,  timing->after_ns,     timing->stamps.start,
                    timing->stamps.end, timing->first_launch, timing->end_launch};
    unsigned hash;
    HASH_VALUE(name, strlen(name), hash);
    size_t i = 0, repeating;
    while (i < from->name_count && from->names[i].hash != hash)
        i++;
    if (i == from->name_count) {
        XT_TRY(XT_RESERVE(from->names, from->name_capacity, i + 1));
        from->names[from->name_count++] = (named_ranges){hash, 1, range};
        return NULL;
    }
    if (from->names[i].count == 1)
        XT_TRY(add_to_round(from, 0, from->names[i].first));
    XT_TRY(add_to_round(from, from->names[i].count, range));
    from->names[i].count++;
    *ends_round = complete_rounds(from, &repeating) == from->round_count;
    return NULL;
}

bool record_ranges_are_cut_short(const record_ranges *ranges)
{
    size_t repeating;
    for (const process *from = ranges->processes; from; from = from->hh.next)
        if (complete_rounds(from, &repeating) < from->round_count)
            return true;
    return ranges->count > MAX_RANGES;
}

static size_t count_runs(const process *from)
{
    size_t repeating, rounds = complete_rounds(from, &repeating);
    if (!rounds || from->round_count > rounds + 1 || from->name_count > MAX_NAMES)
        return 0;
    uint64_t launches = 0;
    extent all = from->rounds[0];
    for (size_t i = 0; i < rounds; i++) {
        /* Ten warm-ups and then ten steps do not take turns. */
        if (repeating > 1 && i && from->rounds[i].start_ns < from->rounds[i - 1].end_ns)
            return 0;
        launches += from->rounds[i].end_launch - from->rounds[i].first_launch;
        all = join(all, from->rounds[i]);
    }
    /* A range around a small part of each step is no run. */
    return launches > (all.end_launch - all.first_launch) / 2 ? rounds : 0;
}

exectime_status *record_ranges_visit_runs(const record_ranges *ranges, record_run_fn visit,
                                          void *user)
{
    for (const process *from = ranges->processes; from; from = from->hh.next) {
        for (size_t i = 0, runs = count_runs(from); i < runs; i++) {
            const extent *run = &from->rounds[i];
            /* A range that does not wait ends before its kernels do. */
            int64_t device_ns = (int64_t)(run->device_end_ns - run->device_start_ns);
            XT_TRY(visit(user, &from->last, run->start_ns,
                         MAX(run->end_ns - run->start_ns, device_ns)));
        }
    }
    return NULL;
}

static void free_process(process *from)
{
    free(from->names);
    free(from->rounds);
    free(from);
}

void record_ranges_release(record_ranges *ranges)
{
    XT_HASH_FREE(ranges->processes, free_process);
}
