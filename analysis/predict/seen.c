#include "analysis/predict/seen.h"

#include "analysis/shared/typical.h"
#include "libprofiler/base/error.h"
#include "store/estimate/times.h"

static const xt_layer *layer_of(const xt_workload *workload, const xt_device *device,
                                const exectime_predicted_node *node)
{
    return xt_workload_find_layer(workload,
                                  &(xt_layer_key){node->label, node->op, device->id, device->name});
}

static double run_ns(const xt_workload *workload, const xt_layer *layer, bool stalls)
{
    const xt_stats *times = &layer->stats.times;
    uint64_t runs = xt_layer_timed_runs(workload, layer);
    return times->count == runs ? xt_median_ns(times, (xt_asking){.unstalled = stalls})
                                : xt_typical_ns(times, runs, stalls ? XT_QUIET_RUN : XT_MEDIAN_RUN);
}

typedef struct match {
    const xt_layer *layer;
    exectime_predicted_node *node;
} match;

static int compare_layers(const void *left, const void *right)
{
    return xt_layer_key_compare(&((const match *)left)->layer->key,
                                &((const match *)right)->layer->key);
}

/* Nodes of one label and op are one layer, and share its time evenly. */
static void share_out(const match *matches, size_t count, double ns)
{
    for (size_t i = 0; i < count; i++) {
        exectime_predicted_node *node = matches[i].node;
        if (!node->unshaped)
            continue;
        node->unshaped = NULL;
        node->basis = EXECTIME_BASIS_MEASURED;
        node->ns = node->low_ns = node->high_ns = xt_ns_from_double(ns / (double)count);
    }
}

exectime_status *xt_time_unshaped_nodes(const xt_table *table, const char *workload,
                                        const char *backend, xt_disturbance machine,
                                        exectime_predicted_node *nodes, size_t count)
{
    const xt_workload *seen = table->workloads;
    while (seen && (strcmp(seen->key.name, workload) != 0 || !seen->timed_runs ||
                    !xt_devices_have(seen->key.devices, backend)))
        seen = seen->hh.next;
    if (!seen)
        return NULL;
    match *matches = calloc(count + 1, sizeof *matches);
    if (!matches)
        return xt_no_memory();
    const xt_device device = xt_device_parse(backend);
    size_t matched = 0;
    for (size_t i = 0; i < count; i++) {
        matches[matched] = (match){layer_of(seen, &device, &nodes[i]), &nodes[i]};
        matched += matches[matched].layer && !nodes[i].skipped;
    }
    qsort(matches, matched, sizeof *matches, compare_layers);
    for (size_t first = 0, end = 0; first < matched; first = end) {
        while (end < matched && matches[end].layer == matches[first].layer)
            end++;
        share_out(matches + first, end - first,
                  run_ns(seen, matches[first].layer, machine.stalls) / machine.slowdown);
    }
    free(matches);
    return NULL;
}

static bool counts_nothing(const exectime_predicted_node *node)
{
    return node->basis == EXECTIME_BASIS_UNKNOWN || node->basis == EXECTIME_BASIS_UNSUPPORTED;
}

/* By the layers' times in the workload that has the most of the nodes, if that is over half of
 * them. Otherwise all nodes weigh the same. */
double xt_left_out_share(const xt_table *table, const char *backend,
                         const exectime_predicted_node *nodes, size_t count)
{
    size_t running = 0, left_out = 0;
    for (size_t i = 0; i < count; i++) {
        running += !nodes[i].skipped;
        left_out += !nodes[i].skipped && counts_nothing(&nodes[i]);
    }
    if (!left_out)
        return 0;
    double share = (double)left_out / (double)running;
    const xt_device device = xt_device_parse(backend);
    size_t most_known = running / 2;
    for (const xt_workload *each = table->workloads; each; each = each->hh.next) {
        size_t known = 0;
        double all_ns = 0, left_out_ns = 0;
        for (size_t i = 0; i < count; i++) {
            const xt_layer *layer = nodes[i].label[0] ? layer_of(each, &device, &nodes[i]) : NULL;
            double ns = layer ? run_ns(each, layer, true) : 0;
            known += layer != NULL;
            all_ns += ns;
            left_out_ns += counts_nothing(&nodes[i]) ? ns : 0;
        }
        if (known > most_known && all_ns > 0) {
            most_known = known;
            share = left_out_ns / all_ns;
        }
    }
    return share;
}
