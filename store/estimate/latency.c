#include "store/estimate/latency.h"

#include "store/conditions.h"
#include "store/estimate/times.h"

#include <math.h>

/* On the host, latency = ops × (1 + share) + calls × gap. A profiler that inflates ops makes both
 * negative. These are their standard deviations before any workload is seen. */
#define SHARE_SPREAD 0.05
#define GAP_SPREAD_NS 3000.0
#define LEAST_NOISE 0.01 /* of a workload's latency */

/* Below this share of a run, a device was waiting for the host. */
#define WORKING_SHARE 0.8
#define LAUNCH_DEVIATION 0.2

/* Runs that take this much longer than their ops, and than any host needs between ops, waited for
 * work that the ops had only queued. */
#define QUEUED_FACTOR 2
#define QUEUED_GAP_NS (10 * GAP_SPREAD_NS)
#define QUEUED_DEVIATION 0.5

/* The machine is undisturbed when the reference is as fast as this percentile of its times. */
#define FAST_REFERENCE 10
#define FEWEST_RUNS 3

/* An op with less time of its own only wraps others, and is no call. */
#define WRAPPER_NS 10

typedef struct seen_run {
    xt_run_ops ops;
    double elsewhere_ns; /* in ops on other backends */
    double latency_ns;
    double noise_ns;
    xt_disturbance disturbance;
} seen_run;

/* The workloads of a table, as far as they ran on one device. */
typedef struct view {
    const xt_workload *workloads;
    const char *id;
    const char *device;
    double reference_ns; /* on the undisturbed machine */
} view;

static view view_of(const xt_table *table, const char *id, const char *device)
{
    view made = {table->workloads, id, device, INFINITY};
    xt_device_text own = xt_device_join(id, device);
    for (const xt_workload *each = table->workloads; each; each = each->hh.next) {
        const xt_stats *reference = xt_workload_values(each, XT_REFERENCE);
        if (reference->count && xt_devices_have(each->key.devices, own.text))
            made.reference_ns =
                fmin(made.reference_ns, (double)xt_stats_percentile(reference, FAST_REFERENCE));
    }
    return made;
}

static void add_up_layers(const view *of, const xt_workload *workload, seen_run *run)
{
    const xt_asking how = {.self_time = true, .unstalled = run->disturbance.stalls};
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        const xt_stats *times = &layer->stats.times;
        const xt_per_run mean = xt_layer_per_run(workload, layer);
        /* A label that several nodes share has no median that stands for them all. */
        double ns = mean.calls > 1 ? mean.self_ns : xt_median_ns(times, how) * mean.calls;
        if (strcmp(layer->key.backend, of->id) != 0 || strcmp(layer->key.device, of->device) != 0) {
            run->elsewhere_ns += ns;
            continue;
        }
        run->ops.ns += ns;
        run->ops.calls += times->self_ns ? mean.calls : 0;
    }
}

static void take_latency(const xt_stats *times, double scale, seen_run *run)
{
    run->latency_ns = scale * (double)xt_stats_percentile(times, 50);
    run->noise_ns =
        LEAST_NOISE * run->latency_ns +
        scale * (double)(xt_stats_percentile(times, 75) - xt_stats_percentile(times, 25)) / 2;
}

/* A model may suffer less from a slow machine than the reference does, so the result is kept
 * between its fastest run and its median. */
static void take_undisturbed_latency(const view *of, const xt_workload *workload, seen_run *run)
{
    const xt_stats *unwaited = xt_workload_values(workload, XT_UNWAITED_LATENCY);
    const xt_stats *relative = xt_workload_values(workload, XT_RELATIVE_LATENCY);
    double median_ns = (double)xt_stats_percentile(unwaited, 50);
    if (relative->count)
        take_latency(relative, of->reference_ns / XT_STANDARD_REFERENCE_NS, run);
    else
        take_latency(unwaited, 1, run);
    run->latency_ns = fmax(1, fmin(fmax(run->latency_ns, (double)unwaited->min_ns), median_ns));
    /* An op that is longer than a time slice has no sample without a stall. */
    double slowed_ns = run->disturbance.stalls ? fmax(median_ns, run->ops.ns) : median_ns;
    run->disturbance.slowdown = fmax(1, slowed_ns / run->latency_ns);
    run->ops.ns /= run->disturbance.slowdown;
}

/* False if the workload does not show a run's ops on that device beside its latency. */
static bool look_at(const view *of, const xt_workload *workload, seen_run *run)
{
    *run = (seen_run){.disturbance.slowdown = 1};
    if (!workload->timed_runs ||
        !xt_devices_have(workload->key.devices, xt_device_join(of->id, of->device).text))
        return false;
    xt_conditions conditions = xt_workload_conditions(workload);
    run->disturbance.stalls =
        conditions.gauged ? conditions.busy : xt_workload_looks_stalled(workload);
    add_up_layers(of, workload, run);
    run->disturbance.gauged =
        xt_workload_values(workload, XT_UNWAITED_LATENCY)->count >= FEWEST_RUNS;
    if (run->disturbance.gauged)
        take_undisturbed_latency(of, workload, run);
    else if (!run->disturbance.stalls)
        take_latency(xt_workload_latency(workload), 1, run);
    return run->ops.ns > 0 && run->latency_ns > 0;
}

xt_disturbance xt_disturbance_of(const xt_table *table, const char *id, const char *device)
{
    const view of = view_of(table, id, device);
    xt_disturbance all = {0};
    double slowdowns = 0, count = 0;
    for (const xt_workload *each = of.workloads; each; each = each->hh.next) {
        seen_run run;
        if (look_at(&of, each, &run)) {
            slowdowns += run.disturbance.slowdown;
            count++;
            all.gauged |= run.disturbance.gauged;
        }
        all.stalls |= run.disturbance.stalls;
    }
    all.slowdown = count > 0 ? slowdowns / count : 1;
    return all;
}

void xt_run_ops_add(xt_run_ops *ops, const exectime_estimate *estimate, bool nested,
                    double slowdown)
{
    int64_t ns = xt_current_ns(estimate);
    ops->ns += (double)ns / slowdown;
    if (nested ? ns <= WRAPPER_NS : !estimate->samples)
        return;
    /* Where launching takes longer than running, the cost is its median. */
    bool launch_is_cost = estimate->cost_ns > ns || estimate->cost_ns < estimate->mean_host_ns;
    ops->calls++;
    ops->launch_ns +=
        (double)(launch_is_cost ? estimate->cost_ns : estimate->mean_host_ns) / slowdown;
}

/* Least squares for the share and the gap, in units of their spreads. */
static xt_latency on_host(const view *of, xt_run_ops ops)
{
    xt_latency latency = {0};
    double aa = 1, ab = 0, bb = 1, ay = 0, by = 0;
    seen_run run;
    for (const xt_workload *each = of->workloads; each; each = each->hh.next) {
        if (!look_at(of, each, &run) || run.elsewhere_ns > run.ops.ns / 10)
            continue;
        double a = run.ops.ns * SHARE_SPREAD / run.noise_ns;
        double b = run.ops.calls * GAP_SPREAD_NS / run.noise_ns;
        double y = (run.latency_ns - run.ops.ns - run.elsewhere_ns) / run.noise_ns;
        aa += a * a, ab += a * b, bb += b * b, ay += a * y, by += b * y;
        latency.workloads++;
    }
    double determinant = aa * bb - ab * ab;
    double a = ops.ns * SHARE_SPREAD;
    double b = ops.calls * GAP_SPREAD_NS;
    double beyond_ns = (a * (ay * bb - by * ab) + b * (by * aa - ay * ab)) / determinant;
    latency.ns = fmax(ops.ns + beyond_ns, ops.ns / 10);
    latency.deviation_ns = sqrt(fmax(a * a * bb - 2 * a * b * ab + b * b * aa, 0) / determinant);
    latency.deviation_ns = fmin(latency.deviation_ns, latency.ns);
    return latency;
}

/* The host launches while the device runs, so a run takes as long as the slower of the two. Runs
 * in which the device waited tell what the host takes for each call. */
static xt_latency on_device(const view *of, xt_run_ops ops)
{
    xt_latency latency = {0};
    double sum = 0, squares = 0;
    seen_run run;
    for (const xt_workload *each = of->workloads; each; each = each->hh.next) {
        if (!look_at(of, each, &run) || run.ops.ns > WORKING_SHARE * run.latency_ns)
            continue;
        double per_call = log(run.latency_ns / run.ops.calls);
        sum += per_call;
        squares += per_call * per_call;
        latency.workloads++;
    }
    double count = (double)latency.workloads;
    double host_ns = latency.workloads ? exp(sum / count) * ops.calls : ops.launch_ns;
    double scatter = latency.workloads ? fmax(squares - sum * sum / count, 0) : 0;
    double deviation = sqrt((scatter + LAUNCH_DEVIATION * LAUNCH_DEVIATION) / fmax(count, 1));
    latency.ns = fmax(ops.ns, host_ns);
    latency.deviation_ns = host_ns * deviation * host_ns / latency.ns;
    return latency;
}

/* Some runtimes time only the queueing of a device's ops. If all of its workloads show that, the
 * ops are stretched as those were. Otherwise the result has no workloads. */
static xt_latency when_queued(const view *of, xt_run_ops ops)
{
    xt_latency latency = {0};
    double stretches = 0;
    seen_run run;
    for (const xt_workload *each = of->workloads; each; each = each->hh.next) {
        /* Even a busy machine shows so large a gap, in the fastest run less its waits. */
        if (!look_at(of, each, &run) && run.ops.ns > 0 && xt_workload_conditions(each).gauged)
            run.latency_ns = (double)xt_workload_latency(each)->min_ns *
                             (1 - xt_workload_conditions(each).waited_share);
        if (run.ops.ns <= 0 || run.latency_ns <= 0)
            continue;
        double timed_ns = run.ops.ns + run.elsewhere_ns;
        if (run.latency_ns < QUEUED_FACTOR * timed_ns + QUEUED_GAP_NS * run.ops.calls)
            return (xt_latency){0};
        stretches += log((run.latency_ns - run.elsewhere_ns) / run.ops.ns);
        latency.workloads++;
    }
    latency.ns = latency.workloads ? ops.ns * exp(stretches / (double)latency.workloads) : 0;
    latency.deviation_ns = QUEUED_DEVIATION * latency.ns;
    return latency;
}

/* Whether most of the device's time was taken by a clock that is not the host's. */
static bool has_own_timer(const xt_table *table, const char *id, const char *device)
{
    double balance_ns = 0;
    for (const xt_series *series = table->series; series; series = series->hh.next) {
        if (!xt_series_is_op_on(series, id, device))
            continue;
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next) {
            const xt_stats *stats = &entry->stats;
            balance_ns +=
                (double)(stats->host_ns == stats->total_ns ? -stats->self_ns : stats->self_ns);
        }
    }
    return balance_ns > 0;
}

xt_latency xt_latency_of(const xt_table *table, const char *id, const char *device, xt_run_ops ops)
{
    bool launches = ops.launch_ns > 0 && has_own_timer(table, id, device);
    const view of = view_of(table, id, device);
    if (launches)
        return on_device(&of, ops);
    xt_latency queued = when_queued(&of, ops);
    return queued.workloads ? queued : on_host(&of, ops);
}
