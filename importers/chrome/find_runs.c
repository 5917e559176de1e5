#include "importers/chrome/find_runs.h"

#include "importers/chrome/events.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <strings.h>

/* How much of the outermost sequence is searched for a period. */
#define MAX_SEQUENCE 131072

/* All the outermost ranges of one name. */
typedef struct group {
    UT_hash_handle hh;
    uint64_t key;
    const char *first_name;
    uint64_t count;
    uint64_t ops;     /* on any thread, since a backward pass has one of its own */
    uint64_t own_ops; /* on the range's thread */
} group;

typedef struct open_span {
    uint64_t thread;
    int64_t end_ns;
    group *group; /* NULL for an op */
    xt_trace_span_kind kind;
} open_span;

typedef struct search {
    xt_chrome_timeline *timeline;
    open_span *open; /* each thread's outermost span, and the outermost module in it */
    size_t open_count;
    size_t open_capacity;
    group *groups;
    uint64_t ops;

    uint64_t main_thread; /* the one that the first span is on */
    uint64_t *sequence;   /* the keys of its outermost spans */
    size_t sequence_capacity;
    uint64_t length; /* which may be more than was kept */

    const group *chosen;
    size_t period;
    bool repeats;
    xt_trace_span run;
    uint64_t run_count;
} search;

/* Loops and servers number their ranges: "step 3", vLLM's "execute_32_context_0(...)" and SGLang's
 * "step[DECODE bs=32]". Other numbers, as in "layer3", tell parts of a model apart. */
static bool is_numbered_step(const xt_trace_span *span)
{
    static const char *const words[] = {"step", "iter", "batch", "execute", "request", "run"};
    if (span->kind != XT_SPAN_ANNOTATION || !strpbrk(span->label, "0123456789"))
        return false;
    for (size_t i = 0; i < XT_LENGTH(words); i++)
        if (strncasecmp(span->label, words[i], strlen(words[i])) == 0)
            return true;
    return false;
}

static uint64_t key_of(const xt_trace_span *span)
{
    if (xt_trace_span_is_sample(span))
        return (uintptr_t)span->op;
    if (!is_numbered_step(span))
        return xt_chrome_hash(span->kind, span->label, strlen(span->label));
    uint64_t key = 0;
    for (const char *at = span->label; !strchr("([", *at); at++)
        key = *at >= '0' && *at <= '9' ? key : xt_chrome_hash(key, at, 1);
    return key;
}

static exectime_status *find_group(search *self, const xt_trace_span *span, group **found)
{
    const uint64_t key = key_of(span);
    HASH_FIND(hh, self->groups, &key, sizeof key, *found);
    if (*found)
        return NULL;
    group *made = malloc(sizeof *made);
    if (!made)
        return xt_no_memory();
    *made = (group){.key = key, .first_name = span->label};
    HASH_ADD(hh, self->groups, key, sizeof key, made);
    *found = XT_HASH_KEEP(made);
    return *found ? NULL : xt_no_memory();
}

typedef struct place {
    bool is_in_sequence; /* it is outermost, on the main thread */
    group *group;        /* if it could be a run */
} place;

static exectime_status *enter(search *self, const xt_trace_span *span, place *found)
{
    bool is_outermost = true;
    bool is_only_in_ranges = true;
    size_t kept = 0;
    for (size_t i = 0; i < self->open_count; i++) {
        const open_span each = self->open[i];
        if (each.end_ns <= span->start_ns)
            continue;
        self->open[kept++] = each;
        is_outermost &= each.thread != span->thread;
        is_only_in_ranges &= each.thread != span->thread || each.kind == XT_SPAN_ANNOTATION;
    }
    self->open_count = kept;
    if (!self->length)
        self->main_thread = span->thread;
    *found = (place){is_outermost && span->thread == self->main_thread, NULL};
    if (span->kind == XT_SPAN_MODULE ? !is_only_in_ranges : !is_outermost)
        return NULL;
    if (!xt_trace_span_is_sample(span))
        XT_TRY(find_group(self, span, &found->group));
    XT_TRY(XT_RESERVE(self->open, self->open_capacity, self->open_count + 1));
    if (span->kind != XT_SPAN_COMMAND)
        self->open[self->open_count++] =
            (open_span){span->thread, span->end_ns, found->group, span->kind};
    return NULL;
}

typedef exectime_status *step_fn(search *self, const xt_trace_span *span, const place *where);

static exectime_status *walk(search *self, step_fn *step)
{
    self->open_count = 0;
    self->length = 0;
    XT_TRY(xt_sorter_start(&self->timeline->spans));
    for (const void *item;;) {
        XT_TRY(xt_sorter_next(&self->timeline->spans, &item));
        const xt_trace_span *span = item;
        if (!span)
            return NULL;
        if (span->kind == XT_SPAN_CALL || span->was_queued_before)
            continue;
        place where;
        XT_TRY(enter(self, span, &where));
        XT_TRY(step(self, span, &where));
        self->length += where.is_in_sequence;
    }
}

static exectime_status *survey(search *self, const xt_trace_span *span, const place *where)
{
    if (where->group)
        where->group->count++;
    if (where->is_in_sequence && self->length < MAX_SEQUENCE) {
        XT_TRY(XT_RESERVE(self->sequence, self->sequence_capacity, (size_t)self->length + 1));
        self->sequence[self->length] = key_of(span);
    }
    if (!xt_trace_span_is_sample(span))
        return NULL;
    self->ops++;
    for (const open_span *each = self->open; each < self->open + self->open_count; each++) {
        if (each->group) {
            each->group->ops++;
            each->group->own_ops += each->thread == span->thread;
        }
    }
    return NULL;
}

static const group *best_group(const search *self, bool repeated)
{
    const group *best = NULL;
    for (const group *each = self->groups; each; each = each->hh.next)
        if ((each->count > 1) == repeated && each->ops > self->ops / 2 &&
            each->own_ops > (best ? best->own_ops : 0))
            best = each;
    return best;
}

static exectime_status *add_run(search *self)
{
    self->run.kind = XT_SPAN_RUN;
    self->run_count++;
    return xt_sorter_add(&self->timeline->found_runs, &self->run);
}

static exectime_status *add_if_chosen(search *self, const xt_trace_span *span, const place *where)
{
    if (where->group != self->chosen)
        return NULL;
    self->run = *span;
    /* With its number in their labels, each run would have layers of its own. */
    self->run.label = is_numbered_step(span) ? span->label : NULL;
    return add_run(self);
}

/* The shortest period of what was kept, from Knuth, Morris and Pratt's table of borders. */
static exectime_status *find_period(search *self)
{
    const size_t length = self->length < MAX_SEQUENCE ? (size_t)self->length : MAX_SEQUENCE;
    uint32_t *borders = calloc(length + 1, sizeof *borders);
    if (!borders)
        return xt_no_memory();
    for (size_t i = 1, border = 0; i < length; i++) {
        while (border && self->sequence[i] != self->sequence[border])
            border = borders[border];
        border += self->sequence[i] == self->sequence[border];
        borders[i + 1] = (uint32_t)border;
    }
    self->period = length - borders[length];
    self->repeats = self->period < length && self->length % self->period == 0;
    free(borders);
    return NULL;
}

static exectime_status *add_by_period(search *self, const xt_trace_span *span, const place *where)
{
    const size_t position = (size_t)(self->length % self->period);
    if (where->is_in_sequence)
        self->repeats &= key_of(span) == self->sequence[position];
    if (where->is_in_sequence && !position) {
        if (self->length)
            XT_TRY(add_run(self));
        self->run = (xt_trace_span){.thread = span->thread, .start_ns = span->start_ns};
    }
    if ((where->is_in_sequence || xt_trace_span_is_sample(span)) && span->end_ns > self->run.end_ns)
        self->run.end_ns = span->end_ns;
    return NULL;
}

static exectime_status *apply_rules(search *self)
{
    XT_TRY(walk(self, survey));
    XT_TRY(find_period(self));
    self->chosen = best_group(self, true);
    if (!self->chosen && self->repeats) {
        XT_TRY(walk(self, add_by_period));
        if (self->repeats)
            return add_run(self);
        xt_sorter_release(&self->timeline->found_runs);
        self->run_count = 0;
    }
    self->chosen = self->chosen ? self->chosen : best_group(self, false);
    return self->chosen ? walk(self, add_if_chosen) : NULL;
}

exectime_status *xt_chrome_find_runs(xt_chrome_timeline *timeline, xt_found_runs *found)
{
    search self = {.timeline = timeline};
    exectime_status *status = apply_rules(&self);
    *found = (xt_found_runs){self.run_count, self.chosen ? self.chosen->first_name : NULL};
    XT_HASH_FREE(self.groups, free);
    free(self.open);
    free(self.sequence);
    return status;
}
