#include "backends/cuda/record/ranges.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/fork.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 32
/* A started range is forgotten once this many later ones have been started. */
#define STARTED_SLOTS 65536

typedef struct range {
    const void *domain;
    uint64_t number;   /* 0 if it was pushed */
    int64_t start_ns;  /* 0 if it cannot be a run */
    record_span *span; /* from its first launch */
    void (*on_end)(record_span *span);
    char name[RECORD_RANGE_NAME_BYTES];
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

/* A child may close a range that was open at the fork, whose span is its parent's. */
static void forget_launches(void)
{
    for (size_t i = 0; i < this_thread.count; i++)
        this_thread.open[i].span = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    xt_on_fork_in_child(forget_launches);
}

static void shut_range(size_t place)
{
    range *ended = &this_thread.open[place];
    if (ended->span) {
        ended->span->timing.after_ns = xt_now_ns();
        ended->span->timing.end_launch = atomic_load(&launch_count);
        ended->on_end(ended->span);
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

/* PyTorch's emit_nvtx() names a range "aten::mm, seq = 7, op_id = 12, sizes = [[...]]". Gives the
 * length without what changes from call to call. */
static size_t stable_length(const char *name)
{
    static const char *const fields[] = {
        ", seq = ", ", op_id = ", ", sizes = ", ", input_op_ids = ", ", stashed seq = "};
    for (const char *comma = strchr(name, ','); comma; comma = strchr(comma + 1, ','))
        for (size_t i = 0; i < XT_LENGTH(fields); i++)
            if (strncmp(comma, fields[i], strlen(fields[i])) == 0)
                return (size_t)(comma - name);
    return strlen(name);
}

static bool open_range(const void *domain, uint64_t number, const char *name)
{
    close_ended_ranges();
    if (this_thread.count == MAX_DEPTH)
        return false;
    range *opened = &this_thread.open[this_thread.count++];
    opened->domain = domain;
    opened->number = number;
    size_t length = stable_length(name);
    /* One of PyTorch's ops is no run, however often it repeats. */
    bool is_op = name[length] && strstr(name, "::");
    opened->start_ns = this_thread.count == 1 && !is_op ? xt_now_ns() : 0;
    opened->span = NULL;
    snprintf(opened->name, sizeof opened->name, "%.*s", (int)length, name);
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
    if (!outer->span && outer->start_ns && (outer->span = malloc(sizeof *outer->span))) {
        outer->span->timing = (record_timing){.before_ns = outer->start_ns, .first_launch = launch};
        memcpy(outer->span->name, outer->name, sizeof outer->name);
    }
    return outer->span;
}

const char *record_ranges_label_launch(record_span **span, void (*on_end)(record_span *span))
{
    close_ended_ranges();
    char *label = this_thread.label;
    uint64_t launch = atomic_fetch_add(&launch_count, 1);
    *span = this_thread.count ? span_for_launch(this_thread.open, launch) : NULL;
    this_thread.open[0].on_end = on_end;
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
