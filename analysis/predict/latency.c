#include "analysis/predict/latency.h"

#include "store/estimate/times.h"

#include <math.h>

/* On the host, latency = ops × (1 + share) + calls × gap. A profiler that inflates ops makes both
 * negative. These are their standard deviations before any workload is seen. */
#define SHARE_SPREAD 0.05
#define GAP_SPREAD_NS 3000.0
#define LEAST_NOISE 0.01 /* of a workload's latency */

/* Below this share of a run, a device was waiting for the host. */
#define BUSY_SHARE 0.8
#define LAUNCH_DOUBT 0.2

typedef struct seen_run {
    xt_run_ops ops;
    double elsewhere_ns; /* in ops on other backends */
    double latency_ns;
    double noise_ns;
} seen_run;

/* False if the workload does not show a run's ops on that device beside its latency. */
static bool look_at(const xt_workload *workload, const char *id, const char *device, seen_run *run)
{
    if (!workload->latency.count || !workload->timed_runs)
        return false;
    const xt_stats *latency = &workload->latency;
    *run = (seen_run){.latency_ns = (double)xt_stats_percentile(latency, 50)};
    run->noise_ns =
        LEAST_NOISE * run->latency_ns +
        (double)(xt_stats_percentile(latency, 75) - xt_stats_percentile(latency, 25)) / 2;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        const xt_stats *times = &layer->stats.times;
        double calls = (double)times->count / (double)workload->timed_runs;
        /* A label that several nodes share has no median that stands for them all. */
        double ns = calls > 1 ? (double)times->self_ns / (double)workload->timed_runs
                              : xt_typical_ns(times, true) * calls;
        if (strcmp(layer->key.backend, id) != 0 || strcmp(layer->key.device, device) != 0) {
            run->elsewhere_ns += ns;
            continue;
        }
        run->ops.ns += ns;
        run->ops.calls += times->self_ns ? calls : 0;
    }
    return run->ops.ns > 0 && run->latency_ns > 0;
}

/* Least squares for the share and the gap, in units of their spreads. */
static xt_latency on_host(const xt_workload *workloads, const char *id, const char *device,
                          xt_run_ops ops)
{
    xt_latency latency = {0};
    double aa = 1, ab = 0, bb = 1, ay = 0, by = 0;
    seen_run run;
    for (const xt_workload *each = workloads; each; each = each->hh.next) {
        if (!look_at(each, id, device, &run) || run.elsewhere_ns > run.ops.ns / 10)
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
    latency.doubt_ns = sqrt(fmax(a * a * bb - 2 * a * b * ab + b * b * aa, 0) / determinant);
    latency.doubt_ns = fmin(latency.doubt_ns, latency.ns);
    return latency;
}

/* The host launches while the device runs, so a run takes as long as the slower of the two. Runs
 * in which the device waited tell what the host takes for each call. */
static xt_latency on_device(const xt_workload *workloads, const char *id, const char *device,
                            xt_run_ops ops)
{
    xt_latency latency = {0};
    double sum = 0, squares = 0;
    seen_run run;
    for (const xt_workload *each = workloads; each; each = each->hh.next) {
        if (!look_at(each, id, device, &run) || run.ops.ns > BUSY_SHARE * run.latency_ns)
            continue;
        double per_call = log(run.latency_ns / run.ops.calls);
        sum += per_call;
        squares += per_call * per_call;
        latency.workloads++;
    }
    double count = (double)latency.workloads;
    double host_ns = latency.workloads ? exp(sum / count) * ops.calls : ops.launch_ns;
    double scatter = latency.workloads ? fmax(squares - sum * sum / count, 0) : 0;
    double doubt = sqrt((scatter + LAUNCH_DOUBT * LAUNCH_DOUBT) / fmax(count, 1));
    latency.ns = fmax(ops.ns, host_ns);
    latency.doubt_ns = host_ns * doubt * host_ns / latency.ns;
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
    return (launches ? on_device : on_host)(table->workloads, id, device, ops);
}
