#include "analysis/predict/backend.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "store/device_choice.h"

#include <stdio.h>

static size_t count_known(const xt_table *table, const exectime_graph *graph, const char *id,
                          const char *device)
{
    size_t known = 0;
    for (size_t i = 0; i < exectime_graph_node_count(graph); i++) {
        const exectime_op *op = exectime_graph_node(graph, i)->op;
        xt_series_key key = {id, device, op->name, "", false, op->quantized};
        known += xt_table_find(table, &key) != NULL;
    }
    return known;
}

static exectime_status *refuse(const xt_table *table, exectime_code code, const char *cause,
                               const char *name)
{
    char list[1024] = "";
    for (const xt_device_index *backend = table->backends; backend; backend = backend->hh.next)
        for (const xt_listed_device *device = backend->devices; device; device = device->hh.next) {
            size_t used = strlen(list);
            xt_device_text label =
                xt_device_label(backend->id, backend->devices->hh.next ? device->name : NULL);
            snprintf(list + used, sizeof list - used, "%s\"%.900s\"", used ? ", " : "", label.text);
        }
    return xt_error(code, "%s%s: the store has %s", cause, name, list[0] ? list : "no backends");
}

static exectime_status *find_best_id(const xt_table *table, const exectime_graph *graph,
                                     const char **id)
{
    size_t most = 0;
    size_t ties = 0;
    for (const xt_device_index *backend = table->backends; backend; backend = backend->hh.next) {
        size_t known = backend == table->backends && !backend->hh.next
                           ? 0
                           : count_known(table, graph, backend->id, backend->devices->name);
        if (known < most)
            continue;
        ties = known > most ? 1 : ties + 1;
        most = known;
        *id = backend->id;
    }
    return ties == 1
               ? NULL
               : refuse(table, ties ? EXECTIME_ERROR_AMBIGUOUS : EXECTIME_ERROR_ARGUMENT,
                        ties ? "say which backend to predict for" : "nothing was measured", "");
}

exectime_status *xt_choose_backend_to_predict(const exectime_store *store,
                                              const exectime_graph *graph, const char *backend,
                                              char chosen[XT_DEVICE_SIZE])
{
    const xt_table *table = &store->table;
    if (!backend)
        XT_TRY(find_best_id(table, graph, &backend));
    xt_device_choice place;
    XT_TRY(xt_choose_device_to_query(store, backend, &place));
    for (const xt_series *series = table->series; series; series = series->hh.next) {
        if (xt_series_is_op_on(series, place.id, place.device) ||
            (place.registered && xt_series_is_op_on(series, place.id, ""))) {
            stpcpy(chosen, xt_device_join(place.id, place.device).text);
            return NULL;
        }
    }
    return refuse(table, EXECTIME_ERROR_ARGUMENT, "no op was measured on ", backend);
}

/* Whether all of the op's samples on the host belong to workloads that ran without that device.
 * The device's own cannot be counted, since a GPU's trace makes no layers of its views. */
static bool ran_only_elsewhere(const xt_table *table, const xt_series *series, const char *chosen)
{
    uint64_t samples = 0;
    for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
        samples = xt_add_count(samples, entry->stats.count);
    uint64_t elsewhere = 0;
    for (const xt_workload *workload = table->workloads; workload; workload = workload->hh.next) {
        if (xt_devices_have(workload->key.devices, chosen))
            continue;
        for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next)
            if (strcmp(layer->key.op, series->key.name) == 0 &&
                xt_series_is_op_on(series, layer->key.backend, layer->key.device))
                elsewhere = xt_add_count(elsewhere, layer->stats.times.count);
    }
    return samples <= elsewhere;
}

exectime_status *xt_list_ops_left_to_host(const xt_table *table, const char *chosen,
                                          xt_device_index **ops)
{
    const xt_workload *workload = table->workloads;
    while (workload && !xt_devices_have(workload->key.devices, chosen))
        workload = workload->hh.next;
    if (!workload || xt_device_matches(chosen, "cpu", NULL))
        return NULL;
    for (const xt_series *series = table->series; series; series = series->hh.next)
        if (xt_series_is_op_on(series, "cpu", series->key.device) &&
            !ran_only_elsewhere(table, series, chosen))
            XT_TRY(xt_device_index_add(ops, series->key.name, ""));
    return NULL;
}
