#include "backends/cuda/record/ranges.h"

#include "backends/common/record/recorder.h"
#include "libprofiler/base/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 32
#define MAX_NAME_BYTES 256
/* A started range is forgotten once this many later ones have been started. */
#define STARTED_SLOTS 65536
/* Past these, no runs are sent. */
#define MAX_OUTERMOST_NAMES 256
#define MAX_SPANS (1 << 22)

typedef struct range {
    const void *domain;
    uint64_t number; /* 0 if it was pushed */
    int64_t start_ns;
    bool has_launches;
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

typedef struct span {
    int64_t start_ns, end_ns;
} span;

typedef struct outermost {
    char name[MAX_NAME_BYTES];
    span *spans;
    size_t count;
} outermost;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards these four */
static outermost outermosts[MAX_OUTERMOST_NAMES];
static size_t outermost_count;
static size_t span_count;
static bool overflowed;

/* A child may close a range that was open at the fork, while the mutex is another thread's. */
static void forget_launches(void)
{
    for (size_t i = 0; i < this_thread.count; i++)
        this_thread.open[i].has_launches = false;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_launches);
}

/* Needs the mutex. */
static bool add_span(const range *ended)
{
    outermost *known = outermosts;
    while (known < outermosts + outermost_count && strcmp(known->name, ended->name) != 0)
        known++;
    if (known == outermosts + MAX_OUTERMOST_NAMES || ++span_count > MAX_SPANS)
        return false;
    if (!known->count) {
        memcpy(known->name, ended->name, sizeof known->name);
        outermost_count++;
    }
    if ((known->count & (known->count - 1)) == 0) {
        span *more = realloc(known->spans, (2 * known->count + 1) * sizeof *more);
        if (!more)
            return false;
        known->spans = more;
    }
    known->spans[known->count++] = (span){ended->start_ns, xt_now_ns()};
    return true;
}

static void close_range(size_t place)
{
    range *ended = &this_thread.open[place];
    if (ended->has_launches) {
        pthread_mutex_lock(&mutex);
        overflowed = overflowed || !add_span(ended);
        pthread_mutex_unlock(&mutex);
    }
    memmove(ended, ended + 1, (--this_thread.count - place) * sizeof *ended);
    this_thread.label_is_current = false;
}

static void close_ended_ranges(void)
{
    for (size_t i = this_thread.count; i--;) {
        uint64_t number = this_thread.open[i].number;
        if (number && atomic_load(&still_started[number % STARTED_SLOTS]) != number)
            close_range(i);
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
    opened->has_launches = false;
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
            close_range(i);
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

const char *record_ranges_label_launch(void)
{
    close_ended_ranges();
    char *label = this_thread.label;
    if (this_thread.count && this_thread.open[0].start_ns)
        this_thread.open[0].has_launches = true;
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
    return overflowed ? 0 : runs;
}

/* From the first to the last of the ranges that came for that time. */
static span span_of_run(size_t run)
{
    span whole = {INT64_MAX, 0};
    for (size_t i = 0; i < outermost_count; i++) {
        if (outermosts[i].count < 2)
            continue;
        const span *part = &outermosts[i].spans[run];
        whole.start_ns = part->start_ns < whole.start_ns ? part->start_ns : whole.start_ns;
        whole.end_ns = part->end_ns > whole.end_ns ? part->end_ns : whole.end_ns;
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

void record_ranges_send_runs(void)
{
    pthread_mutex_lock(&mutex);
    size_t runs = count_runs();
    runs = take_turns(runs) ? runs : 0;
    for (size_t run = 0; run < runs; run++) {
        span whole = span_of_run(run);
        record_send_run(whole.start_ns, whole.end_ns);
    }
    pthread_mutex_unlock(&mutex);
}
