#include "importers/chrome/handover.h"

#include "libprofiler/base/error.h"

typedef struct choice {
    xt_timed_run run; /* number 0 stands for the ops outside runs */
    uint64_t lead;    /* its votes, less those for other runs */
    bool has_device_times;
    bool wants_host;
    exectime_graph *graph;
} choice;

static exectime_status *note_op(void *user, const xt_timed_op *op)
{
    choice *self = user;
    self->has_device_times |= op->span.device_ns > 0;
    return NULL;
}

/* Boyer and Moore's vote: if most runs have one number of ops, the last of those is chosen. */
static exectime_status *vote(void *user, const xt_timed_run *run)
{
    choice *self = user;
    if (!run->ops)
        return NULL;
    if (self->lead && run->ops != self->run.ops) {
        self->lead--;
        return NULL;
    }
    self->lead++;
    self->run = *run;
    return NULL;
}

static exectime_status *add_op(void *user, const xt_timed_op *timed)
{
    const choice *self = user;
    const xt_trace_span *span = &timed->span;
    if (timed->run != self->run.number || span->destination || span->was_queued_before)
        return NULL;
    if (self->has_device_times && !(self->wants_host ? span->device_ns < 0 : span->device_ns > 0))
        return NULL;
    exectime_op op = *span->op->whole;
    op.label = span->label;
    return exectime_graph_add_node(self->graph, &EXECTIME_STRUCT(exectime_node, .op = &op), NULL);
}

static exectime_status *skip_run(void *user, const xt_timed_run *run)
{
    (void)user;
    (void)run;
    return NULL;
}

exectime_status *xt_hand_over_typical_run(xt_chrome_timeline *timeline, const xt_run_rules *rules,
                                          xt_file_reading *reading)
{
    const char *backend = reading->typical_run_backend;
    choice self = {.graph = reading->typical_run};
    self.wants_host = backend && (xt_device_matches(backend, reading->host_backend, NULL) ||
                                  xt_device_matches(backend, "cpu", NULL));
    XT_TRY(xt_chrome_timeline_visit(timeline,
                                    &(xt_chrome_timeline_visitor){note_op, vote, &self, NULL}));
    if (!self.run.number)
        xt_warn(reading, "it has no %s event, so all of it counts as one run", rules->event);
    return xt_chrome_timeline_visit(timeline,
                                    &(xt_chrome_timeline_visitor){add_op, skip_run, &self, NULL});
}
