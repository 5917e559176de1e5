#include "analysis/compare/latency.h"

#include "libprofiler/model/settings.h"
#include "store/conditions.h"

#include <math.h>

/* A run that waited also lost its caches. This is that cost, for a run that always waits. */
#define EVICTION_NOISE 0.15

typedef struct side {
    const xt_stats *times; /* NULL if no runs show the latency without waits */
    const xt_stats *relative;
    double ns;
    double noise_ns; /* of an estimate from ops */
    bool at_most;    /* `ns` has waits in it */
    xt_conditions conditions;
} side;

static bool is_enough(const xt_stats *times)
{
    return times && times->count >= XT_COMPARE_MIN_SAMPLES;
}

/* An op is shorter than a run, so its fast samples are free of stalls though no run is. */
static void estimate_from_ops(const xt_workload *workload, side *own)
{
    const xt_stalls stalls = xt_stalls_of(workload);
    double quiet_ns = 0, mean_ns = 0;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        xt_estimate quiet = xt_quiet_time(workload, &stalls, layer);
        quiet_ns += quiet.ns;
        own->noise_ns += quiet.noise_ns;
        mean_ns += xt_layer_per_run(workload, layer).self_ns;
    }
    mean_ns = fmax(mean_ns, 1);
    double mean_run_ns = (double)own->times->total_ns / (double)own->times->count;
    own->ns = quiet_ns * fmax(1, mean_run_ns / mean_ns);
    own->times = NULL;
    own->conditions.waited_share = fmax(0, 1 - quiet_ns / mean_ns);
    own->conditions.busy = true;
}

static side side_of(const xt_workload *workload)
{
    side own = {.times = xt_workload_latency(workload),
                .relative = xt_workload_values(workload, XT_RELATIVE_LATENCY),
                .conditions = xt_workload_conditions(workload)};
    const xt_stats *unwaited = xt_workload_values(workload, XT_UNWAITED_LATENCY);
    if (is_enough(unwaited) && (own.conditions.busy || unwaited->count >= own.times->count / 2))
        own.times = unwaited;
    own.ns = own.times->count ? (double)xt_stats_percentile(own.times, 50) : -1;
    if (own.conditions.busy && own.times != unwaited) {
        own.at_most = true;
        own.times = NULL;
    }
    return own;
}

static bool needs_its_ops(const xt_workload *workload, const side *own)
{
    return !own->conditions.gauged && !own->conditions.means && is_enough(own->times) &&
           workload->timed_runs && workload->layers;
}

/* Long ops stall in every run and then look steady, so one stalled side speaks for both. */
static void allow_for_stalls(const xt_workload *before, const xt_workload *after, side *first,
                             side *second)
{
    bool first_needs = needs_its_ops(before, first), second_needs = needs_its_ops(after, second);
    if (!(first_needs && xt_workload_looks_stalled(before)) &&
        !(second_needs && xt_workload_looks_stalled(after)))
        return;
    if (first_needs)
        estimate_from_ops(before, first);
    if (second_needs)
        estimate_from_ops(after, second);
}

/* Between two kinds of processor, the reference's change is no noise. */
static bool share_hardware(const xt_workload *before, const xt_workload *after)
{
    xt_device one, other;
    for (const char *rest = before->key.devices; (rest = xt_devices_next(rest, &one));) {
        size_t length = xt_device_hardware_length(one.name);
        bool found = false;
        for (const char *more = after->key.devices; (more = xt_devices_next(more, &other));)
            found |= length == xt_device_hardware_length(other.name) &&
                     strncmp(one.name, other.name, length) == 0;
        if (!found)
            return false;
    }
    return true;
}

static double ratio_of(xt_time_change time)
{
    return fmax(time.new_ns, 1) / fmax(time.old_ns, 1);
}

/* A model suffers from a slow machine as much as the reference does, or less. So the truth is
 * between the change as measured and the change at equal speeds. */
static void judge_medians(xt_time_change measured, xt_time_change levelled, double machine_ns,
                          double factor, xt_latency_change *change)
{
    measured.noise_ns += machine_ns;
    levelled.noise_ns += machine_ns;
    double least = fmin(ratio_of(measured), ratio_of(levelled));
    double most = fmax(ratio_of(measured), ratio_of(levelled));
    double blur = machine_ns / fmax(measured.old_ns, 1);
    change->lost_ns = (least - 1) * measured.old_ns;
    if (xt_is_slower(measured, factor) && xt_is_slower(levelled, factor))
        change->kind = XT_REGRESSION;
    else if (xt_is_faster(measured, factor) && xt_is_faster(levelled, factor))
        change->kind = XT_IMPROVEMENT;
    else if (ratio_of(measured) > factor)
        /* The reference can slow down twice as much as a model, so it gets half the credit. */
        change->too_noisy = sqrt(least * most) > factor;
    else if (most > factor)
        change->too_noisy = least > 1 / sqrt(factor);
    else
        change->too_noisy = blur > factor - 1 && most + blur > factor;
    change->by_machine = change->kind == XT_UNCHANGED && !change->too_noisy &&
                         (ratio_of(measured) > factor || ratio_of(measured) < 1 / factor) &&
                         ratio_of(levelled) != ratio_of(measured);
}

static bool has_slower_mean(const xt_stats *before, const xt_stats *after, double blur,
                            double factor)
{
    xt_time_change mean = xt_estimate_change(xt_capped_mean(before), xt_capped_mean(after));
    mean.noise_ns += blur * mean.old_ns;
    return xt_is_slower(mean, factor);
}

/* A time with waits in it is only an upper bound. */
static void judge_bounds(const side *before, const side *after, double factor,
                         xt_latency_change *change)
{
    double ratio = after->ns / fmax(before->ns, 1) / fmax(change->slowdown, 1);
    if (!after->at_most && ratio > factor)
        change->kind = XT_REGRESSION;
    else
        change->too_noisy = before->at_most || after->ns > before->ns * factor;
}

static void judge_sides(const side *before, const side *after, bool same_hardware, double factor,
                        xt_latency_change *change)
{
    bool has_runs = before->times && after->times;
    xt_time_change measured =
        has_runs ? xt_median_change(before->times, after->times)
                 : (xt_time_change){before->ns, after->ns, before->noise_ns + after->noise_ns};
    xt_time_change levelled = measured;
    bool relative = same_hardware && is_enough(before->relative) && is_enough(after->relative);
    if (relative) {
        xt_time_change time = xt_median_change(before->relative, after->relative);
        levelled.new_ns = measured.old_ns * ratio_of(time);
        levelled.noise_ns = measured.old_ns * time.noise_ns / fmax(time.old_ns, 1);
    }
    double blur =
        EVICTION_NOISE * fmax(before->conditions.waited_share, after->conditions.waited_share);
    judge_medians(measured, levelled, blur * before->ns, factor, change);
    /* A tail must outgrow the median, where the machine may have moved both. */
    factor *= relative ? change->unsteadiness * fmax(1, ratio_of(measured)) : 1;
    change->slow_tail =
        change->kind != XT_REGRESSION && has_runs &&
        has_slower_mean(before->times, after->times, blur, factor) &&
        (!relative || has_slower_mean(before->relative, after->relative, blur, factor));
    if (change->slow_tail) {
        change->kind = XT_REGRESSION;
        change->too_noisy = change->by_machine = false;
    }
}

static double unsteadiness_of(const xt_workload *workload)
{
    const xt_stats *reference = xt_workload_values(workload, XT_REFERENCE);
    return (double)xt_stats_percentile(reference, 75) /
           fmax(1, (double)xt_stats_percentile(reference, 10));
}

static bool can_be_judged(const xt_workload *workload, const side *own)
{
    return own->conditions.means ? own->ns >= 0 : is_enough(xt_workload_latency(workload));
}

xt_latency_change xt_judge_latency(const xt_workload *before, const xt_workload *after,
                                   double factor)
{
    side first = side_of(before), second = side_of(after);
    allow_for_stalls(before, after, &first, &second);
    bool same_hardware = share_hardware(before, after);
    bool has_speeds =
        same_hardware && first.conditions.reference_ns > 0 && second.conditions.reference_ns > 0;
    xt_latency_change change = {
        .kind = XT_UNCHANGED,
        .old_ns = first.ns,
        .new_ns = second.ns,
        .lost_ns = second.ns - first.ns,
        .slowdown = has_speeds ? (double)second.conditions.reference_ns /
                                     (double)first.conditions.reference_ns
                               : 1,
        .unsteadiness = fmax(1, fmax(unsteadiness_of(before), unsteadiness_of(after))),
        .gauged = first.conditions.gauged && second.conditions.gauged,
        .busy = first.conditions.busy || second.conditions.busy,
    };
    if (!can_be_judged(before, &first) || !can_be_judged(after, &second) ||
        first.conditions.slowed != second.conditions.slowed)
        change.kind = XT_UNJUDGED;
    else if (first.at_most || second.at_most)
        judge_bounds(&first, &second, factor, &change);
    else
        judge_sides(&first, &second, same_hardware, factor, &change);
    change.kind = change.too_noisy ? XT_UNJUDGED : change.kind;
    return change;
}
