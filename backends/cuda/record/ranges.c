#include "backends/cuda/record/ranges.h"

#include "backends/common/record/recorder.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/fork.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_DEPTH 32
#define MAX_NAME_BYTES 256
/* A started range is forgotten once this many later ones have been started. */
#define STARTED_SLOTS 65536
/* Past these, no runs are sent. */
#define MAX_OUTERMOST_NAMES 256
#define MAX_SPANS (1 << 20)

struct record_span {
    int64_t start_ns, end_ns;
    int64_t device_start_ns, device_end_ns; /* of its commands; the end is 0 without any */
    uint64_t first_launch, end_launch;      /* numbered over all threads */
};

typedef struct range {
    const void *domain;
    uint64_t number; /* 0 if it was pushed */
    int64_t start_ns;
    record_span *span; /* from its first launch */
    char name[MAX_NAME_BYTES];
} range;

static _Thread_local struct {
    range open[MAX_DEPTH];
    size_t count;
    size_t too_deep;
    bool label_is_current;
    char label[RECORD_TEXT_BYTES + 1];
} this_thread;

static _Atomic uint64_t started_count;
static _Atomic uint64_t still_started[STARTED_SLOTS];

static _Atomic uint64_t launch_count;
static atomic_size_t span_count;

typedef struct outermost {
    char name[MAX_NAME_BYTES];
    record_span **spans;
    size_t count;
} outermost;

static xt_mutex mutex = XT_MUTEX_INIT; /* guards these three */
static outermost outermosts[MAX_OUTERMOST_NAMES];
static size_t outermost_count;
static bool overflowed;

/* A child may close a range that was open at the fork, while the mutex is another thread's. */
static void forget_launches(void)
{
    for (size_t i = 0; i < this_thread.count; i++)
        this_thread.open[i].span = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    xt_on_fork_in_child(forget_launches);
}

/* Needs the mutex. */
static bool add_span(const range *ended)
{
    outermost *known = outermosts;
    while (known < outermosts + outermost_count && strcmp(known->name, ended->name) != 0)
        known++;
    if (known == outermosts + MAX_OUTERMOST_NAMES)
        return false;
    if (!known->count) {
        memcpy(known->name, ended->name, sizeof known->name);
        outermost_count++;
    }
    if ((known->count & (known->count - 1)) == 0) {
        record_span **more = realloc(known->spans, (2 * known->count + 1) * sizeof(record_span *));
        if (!more)
            return false;
        known->spans = more;
    }
    known->spans[known->count++] = ended->span;
    return true;
}

static void shut_range(size_t place)
{
    range *ended = &this_thread.open[place];
    if (ended->span) {
        xt_mutex_lock(&mutex);
        ended->span->end_ns = xt_now_ns();
        ended->span->end_launch = atomic_load(&launch_count);
        overflowed = overflowed || !add_span(ended);
        xt_mutex_unlock(&mutex);
    }
    memmove(ended, ended + 1, (--this_thread.count - place) * sizeof *ended);
    this_thread.label_is_current = false;
}

static void close_ended_ranges(void)
{
    for (size_t i = this_thread.count; i--;) {
        uint64_t number = this_thread.open[i].number;
        if (number && atomic_load(&still_started[number % STARTED_SLOTS]) != number)
            shut_range(i);
    }
}

static bool open_range(const void *domain, uint64_t number, const char *name)
{
    close_ended_ranges();
    if (this_thread.count == MAX_DEPTH)
        return false;
    range *opened = &this_thread.open[this_thread.count++];
    opened->domain = domain;
    opened->number = number;
    opened->start_ns = this_thread.count == 1 ? xt_now_ns() : 0;
    opened->span = NULL;
    snprintf(opened->name, sizeof opened->name, "%s", name);
    this_thread.label_is_current = false;
    return true;
}

static int depth_in(const void *domain)
{
    size_t depth = this_thread.too_deep;
    for (size_t i = 0; i < this_thread.count; i++)
        depth += !this_thread.open[i].number && this_thread.open[i].domain == domain;
    return (int)depth;
}

int record_ranges_push(const void *domain, const char *name)
{
    if (this_thread.too_deep || !open_range(domain, 0, name))
        this_thread.too_deep++;
    return depth_in(domain) - 1;
}

int record_ranges_pop(const void *domain)
{
    if (this_thread.too_deep) {
        this_thread.too_deep--;
        return depth_in(domain);
    }
    for (size_t i = this_thread.count; i--;) {
        if (!this_thread.open[i].number && this_thread.open[i].domain == domain) {
            shut_range(i);
            return depth_in(domain);
        }
    }
    return -1;
}

uint64_t record_ranges_start(const char *name)
{
    uint64_t number = atomic_fetch_add(&started_count, 1) + 1;
    atomic_store(&still_started[number % STARTED_SLOTS], number);
    open_range(NULL, number, name);
    return number;
}

void record_ranges_end(uint64_t number)
{
    atomic_compare_exchange_strong(&still_started[number % STARTED_SLOTS], &number, 0);
    close_ended_ranges();
}

static record_span *span_for_launch(range *outer, uint64_t launch)
{
    if (outer->span || !outer->start_ns || atomic_fetch_add(&span_count, 1) >= MAX_SPANS)
        return outer->span;
    if ((outer->span = malloc(sizeof *outer->span)))
        *outer->span =
            (record_span){outer->start_ns, .device_start_ns = INT64_MAX, .first_launch = launch};
    return outer->span;
}

void record_span_add(record_span *span, uint64_t start_ns, uint64_t end_ns)
{
    if (span && (int64_t)start_ns < span->device_start_ns)
        span->device_start_ns = (int64_t)start_ns;
    if (span && (int64_t)end_ns > span->device_end_ns)
        span->device_end_ns = (int64_t)end_ns;
}

const char *record_ranges_label_launch(record_span **span)
{
    close_ended_ranges();
    char *label = this_thread.label;
    uint64_t launch = atomic_fetch_add(&launch_count, 1);
    *span = this_thread.count ? span_for_launch(this_thread.open, launch) : NULL;
    if (this_thread.label_is_current)
        return label;
    size_t length = 0;
    label[0] = '\0';
    for (size_t i = 0; i < this_thread.count && length < RECORD_TEXT_BYTES; i++)
        if (this_thread.open[i].name[0])
            length += (size_t)snprintf(label + length, sizeof this_thread.label - length, "%s%s",
                                       length ? "/" : "", this_thread.open[i].name);
    this_thread.label_is_current = true;
    return label;
}

/* How often the ranges that repeat did, or 0 if they disagree. Needs the mutex. */
static size_t count_runs(void)
{
    size_t runs = 0;
    for (size_t i = 0; i < outermost_count; i++) {
        if (outermosts[i].count < 2)
            continue;
        if (runs && runs != outermosts[i].count)
            return 0;
        runs = outermosts[i].count;
    }
    return overflowed || atomic_load(&span_count) > MAX_SPANS ? 0 : runs;
}

/* From the first to the last of the ranges that came for that time. */
static record_span span_of_run(size_t run)
{
    record_span whole = {INT64_MAX, 0, INT64_MAX, 0, UINT64_MAX, 0};
    for (size_t i = 0; i < outermost_count; i++) {
        if (outermosts[i].count < 2)
            continue;
        const record_span *part = outermosts[i].spans[run];
        whole = (record_span){MIN(whole.start_ns, part->start_ns),
                              MAX(whole.end_ns, part->end_ns),
                              MIN(whole.device_start_ns, part->device_start_ns),
                              MAX(whole.device_end_ns, part->device_end_ns),
                              MIN(whole.first_launch, part->first_launch),
                              MAX(whole.end_launch, part->end_launch)};
    }
    return whole;
}

/* Ten warm-ups and then ten steps are no ten runs of both. */
static bool take_turns(size_t runs)
{
    size_t repeating = 0;
    for (size_t i = 0; i < outermost_count; i++)
        repeating += outermosts[i].count > 1;
    for (size_t run = 1; repeating > 1 && run < runs; run++)
        if (span_of_run(run).start_ns < span_of_run(run - 1).end_ns)
            return false;
    return true;
}

/* A range around a small part of each step is no run. */
static bool hold_most_launches(size_t runs)
{
    uint64_t held = 0;
    record_span all = {.first_launch = UINT64_MAX};
    for (size_t run = 0; run < runs; run++) {
        record_span whole = span_of_run(run);
        held += whole.end_launch - whole.first_launch;
        all.first_launch = MIN(all.first_launch, whole.first_launch);
        all.end_launch = MAX(all.end_launch, whole.end_launch);
    }
    return held > (all.end_launch - all.first_launch) / 2;
}

void record_ranges_send_runs(void)
{
    xt_mutex_lock(&mutex);
    size_t runs = count_runs();
    runs = take_turns(runs) && hold_most_launches(runs) ? runs : 0;
    for (size_t run = 0; run < runs; run++) {
        record_span whole = span_of_run(run);
        /* A range that does not wait ends before its kernels do. */
        int64_t device_ns = whole.device_end_ns - whole.device_start_ns;
        record_send_run(whole.start_ns,
                        whole.start_ns + MAX(whole.end_ns - whole.start_ns, device_ns));
    }
    xt_mutex_unlock(&mutex);
}
