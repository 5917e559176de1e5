#include "store/workload.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#define WORKLOAD_KEY_SIZE (XT_MAX_NAME_BYTES + XT_MAX_DEVICES_BYTES + 2)
#define LAYER_KEY_SIZE (4 * (XT_MAX_NAME_BYTES + 1))

static size_t pack_workload(const xt_workload_key *key, char packed[WORKLOAD_KEY_SIZE])
{
    return xt_pack_texts((const char *[]){key->name, key->devices}, 2, packed, WORKLOAD_KEY_SIZE);
}

static size_t pack_layer(const xt_layer_key *key, char packed[LAYER_KEY_SIZE])
{
    const char *texts[] = {key->label, key->op, key->backend, key->device};
    return xt_pack_texts(texts, XT_LENGTH(texts), packed, LAYER_KEY_SIZE);
}

xt_workload *xt_workloads_find(const xt_workload *workloads, const xt_workload_key *key)
{
    char packed[WORKLOAD_KEY_SIZE];
    size_t length = pack_workload(key, packed);
    xt_workload *workload;
    HASH_FIND(hh, workloads, packed, length, workload);
    return workload;
}

xt_layer *xt_workload_find_layer(const xt_workload *workload, const xt_layer_key *key)
{
    char packed[LAYER_KEY_SIZE];
    size_t length = pack_layer(key, packed);
    xt_layer *layer;
    HASH_FIND(hh, workload->layers, packed, length, layer);
    return layer;
}

static void free_layer(xt_layer *layer)
{
    xt_stats_release(&layer->stats.times);
    free(layer);
}

static void free_workload(xt_workload *workload)
{
    XT_HASH_FREE(workload->layers, free_layer);
    xt_metrics_free(&workload->metrics);
    xt_stats_release(&workload->latency);
    free(workload);
}

void xt_workloads_free(xt_workload **workloads)
{
    XT_HASH_FREE(*workloads, free_workload);
}

static void drop_if_empty(xt_workload **workloads, xt_workload *workload)
{
    if (workload->layers || workload->metrics || workload->latency.count || workload->timed_runs)
        return;
    HASH_DEL(*workloads, workload);
    free_workload(workload);
}

typedef struct search {
    const xt_workload *workloads;
    const char *devices;
} search;

static int64_t look_up_model(void *user, const char *name)
{
    const search *among = user;
    const xt_workload *found =
        xt_workloads_find(among->workloads, &(xt_workload_key){name, among->devices, 0});
    return found ? (int64_t)found->key.model : XT_NO_WORKLOAD;
}

xt_workload_key xt_workloads_place(const xt_workload *workloads, const xt_workload_key *key,
                                   char room[XT_MAX_NAME_BYTES + 1])
{
    search among = {workloads, key->devices};
    return (xt_workload_key){xt_model_name(key->name, key->model, look_up_model, &among, room),
                             key->devices, key->model};
}

exectime_status *xt_workloads_find_or_add(xt_workload **workloads, const xt_workload_key *given,
                                          xt_workload **found)
{
    char room[XT_MAX_NAME_BYTES + 1];
    const xt_workload_key placed = xt_workloads_place(*workloads, given, room), *key = &placed;
    *found = xt_workloads_find(*workloads, key);
    if (*found) {
        (*found)->key.model = key->model ? key->model : (*found)->key.model;
        return NULL;
    }
    XT_TRY(xt_text_check(key->name, XT_MAX_NAME_BYTES, "the workload's name"));
    XT_TRY(xt_text_check(key->devices, XT_MAX_DEVICES_BYTES, "the workload's list of devices"));
    char packed[WORKLOAD_KEY_SIZE];
    size_t length = pack_workload(key, packed);
    xt_workload *made = calloc(1, sizeof *made + length);
    if (!made)
        return xt_no_memory();
    made->key.name = memcpy(made->packed_key, packed, length);
    made->key.devices = made->key.name + strlen(key->name) + 1;
    made->key.model = key->model;
    HASH_ADD_KEYPTR(hh, *workloads, made->packed_key, length, made);
    *found = XT_HASH_KEEP(made);
    return *found ? NULL : xt_no_memory();
}

static exectime_status *merge_layer_stats(xt_layer_stats *into, const xt_layer_stats *from)
{
    XT_TRY(xt_stats_merge_times(&into->times, &from->times));
    into->work = xt_add_count(into->work, from->work < INT64_MAX ? from->work : INT64_MAX);
    into->bytes = xt_add_count(into->bytes, from->bytes < INT64_MAX ? from->bytes : INT64_MAX);
    return NULL;
}

static exectime_status *add_new_layer(xt_workload *workload, const xt_layer_key *key,
                                      const xt_layer_stats *stats)
{
    XT_TRY(xt_text_check(key->label, XT_MAX_NAME_BYTES, "the label"));
    XT_TRY(xt_series_key_check(&(xt_series_key){key->backend, key->device, key->op, "", 0, 0}));
    char packed[LAYER_KEY_SIZE];
    size_t length = pack_layer(key, packed);
    xt_layer *made = calloc(1, sizeof *made + length);
    if (!made)
        return xt_no_memory();
    made->key.label = memcpy(made->packed_key, packed, length);
    made->key.op = made->key.label + strlen(key->label) + 1;
    made->key.backend = made->key.op + strlen(key->op) + 1;
    made->key.device = made->key.backend + strlen(key->backend) + 1;
    exectime_status *status = merge_layer_stats(&made->stats, stats);
    if (!status) {
        HASH_ADD_KEYPTR(hh, workload->layers, made->packed_key, length, made);
        status = XT_HASH_ADDED(made) ? NULL : xt_no_memory();
    }
    if (status)
        free_layer(made);
    else
        workload->label_count += xt_is_own_label(key->label);
    return status;
}

static exectime_status *add_layer(xt_workload *workload, xt_layer_key key,
                                  const xt_layer_stats *stats)
{
    xt_layer *layer = xt_workload_find_layer(workload, &key);
    if (!layer && key.label[0] && workload->label_count >= XT_MAX_LAYERS) {
        key.label = XT_FOLDED_LABEL;
        layer = xt_workload_find_layer(workload, &key);
    }
    return layer ? merge_layer_stats(&layer->stats, stats) : add_new_layer(workload, &key, stats);
}

exectime_status *xt_workloads_add_runs(xt_workload **workloads, const xt_workload_key *key,
                                       const xt_stats *latency, uint64_t timed_runs)
{
    xt_workload *workload;
    XT_TRY(xt_workloads_find_or_add(workloads, key, &workload));
    exectime_status *status = xt_stats_merge_times(&workload->latency, latency);
    if (!status)
        workload->timed_runs = xt_add_count(workload->timed_runs, timed_runs);
    drop_if_empty(workloads, workload);
    return status;
}

exectime_status *xt_workloads_add_layer(xt_workload **workloads, const xt_workload_key *key,
                                        const xt_layer_key *layer, const xt_layer_stats *stats)
{
    if (!stats->times.count)
        return NULL;
    xt_workload *workload;
    XT_TRY(xt_workloads_find_or_add(workloads, key, &workload));
    exectime_status *status = add_layer(workload, *layer, stats);
    drop_if_empty(workloads, workload);
    return status;
}

exectime_status *xt_workloads_add_metric(xt_workload **workloads, const xt_workload_key *key,
                                         const xt_metric_key *metric, const xt_stats *values)
{
    if (!values->count)
        return NULL;
    xt_workload *workload;
    XT_TRY(xt_workloads_find_or_add(workloads, key, &workload));
    exectime_status *status = xt_metrics_add(&workload->metrics, metric, values);
    drop_if_empty(workloads, workload);
    return status;
}

exectime_status *xt_workloads_add_value(xt_workload **workloads, const xt_workload_key *key,
                                        const xt_metric_key *metric, int64_t value, uint64_t count)
{
    xt_sample_room room;
    xt_stats values = xt_stats_of_samples(&(xt_sample){value, value, value}, count, 0, &room);
    return xt_workloads_add_metric(workloads, key, metric, &values);
}

exectime_status *xt_workloads_add_run(xt_workload **workloads, const xt_workload_key *key,
                                      int64_t latency_ns, bool timed)
{
    xt_sample_room room;
    xt_stats latency =
        xt_stats_of_sample(&(xt_sample){latency_ns, latency_ns, latency_ns}, 0, &room);
    return xt_workloads_add_runs(workloads, key, &latency, timed);
}

exectime_status *xt_workloads_add_sample(xt_workload **workloads, const xt_workload_key *key,
                                         const xt_layer_key *layer, const xt_sample *sample,
                                         uint64_t work, uint64_t bytes)
{
    xt_sample_room room;
    xt_layer_stats stats = {xt_stats_of_sample(sample, 0, &room), work, bytes};
    return xt_workloads_add_layer(workloads, key, layer, &stats);
}

exectime_status *xt_workloads_add(xt_workload **workloads, const xt_workload_key *key,
                                  const xt_workload *source)
{
    XT_TRY(xt_workloads_add_runs(workloads, key, &source->latency, source->timed_runs));
    for (const xt_layer *layer = source->layers; layer; layer = layer->hh.next)
        XT_TRY(xt_workloads_add_layer(workloads, key, &layer->key, &layer->stats));
    for (const xt_metric *metric = source->metrics; metric; metric = metric->hh.next)
        XT_TRY(xt_workloads_add_metric(workloads, key, &metric->key, &metric->values));
    return NULL;
}

exectime_status *xt_workloads_merge(xt_workload **into, const xt_workload *from)
{
    for (const xt_workload *source = from; source; source = source->hh.next)
        XT_TRY(xt_workloads_add(into, &source->key, source));
    return NULL;
}

exectime_status *xt_workloads_move(xt_workload **into, xt_workload **from)
{
    if (!*into) {
        *into = *from;
        *from = NULL;
    }
    for (xt_workload *source = *from; source; source = source->hh.next) {
        XT_TRY(xt_workloads_add_runs(into, &source->key, &source->latency, source->timed_runs));
        xt_stats_reset(&source->latency);
        source->timed_runs = 0;
        xt_layer *layer, *next;
        HASH_ITER (hh, source->layers, layer, next) {
            XT_TRY(xt_workloads_add_layer(into, &source->key, &layer->key, &layer->stats));
            HASH_DEL(source->layers, layer); /* NOLINT(*.Malloc): it misreads uthash's links */
            free_layer(layer);
        }
        for (xt_metric *first; (first = source->metrics);) {
            XT_TRY(xt_workloads_add_metric(into, &source->key, &first->key, &first->values));
            xt_metrics_remove(&source->metrics, first);
        }
    }
    xt_workloads_free(from);
    return NULL;
}

int xt_workload_key_compare(const xt_workload_key *a, const xt_workload_key *b)
{
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->devices, b->devices);
}

static int compare_workloads(const xt_workload *a, const xt_workload *b)
{
    return xt_workload_key_compare(&a->key, &b->key);
}

void xt_workloads_sort(xt_workload **workloads)
{
    HASH_SORT(*workloads, compare_workloads);
}

int xt_layer_key_compare(const xt_layer_key *a, const xt_layer_key *b)
{
    int order = strcmp(a->label, b->label);
    order = order ? order : strcmp(a->op, b->op);
    order = order ? order : strcmp(a->backend, b->backend);
    return order ? order : strcmp(a->device, b->device);
}

bool xt_filter_matches_workload(const xt_filter *filter, const xt_workload_key *key)
{
    if (filter->workload)
        return strcmp(filter->workload, key->name) == 0;
    return !filter->op && (!filter->backend || xt_devices_have(key->devices, filter->backend));
}

bool xt_filter_matches_layer(const xt_filter *filter, const xt_layer_key *key)
{
    return xt_filter_matches(filter,
                             &(xt_series_key){key->backend, key->device, key->op, "", 0, 0});
}

static uint64_t count_values(const xt_workload *workload, xt_metric_key key)
{
    const xt_metric *metric = workload->metrics ? xt_metrics_find(workload->metrics, &key) : NULL;
    return metric ? metric->values.count : 0;
}

static uint64_t runs_since_forgotten(const xt_workload *workload, const xt_layer *layer)
{
    uint64_t lacking = count_values(workload, xt_forgotten_runs_of(&layer->key));
    return workload->timed_runs > lacking ? workload->timed_runs - lacking : 0;
}

uint64_t xt_layer_timed_runs(const xt_workload *workload, const xt_layer *layer)
{
    uint64_t runs = runs_since_forgotten(workload, layer);
    double missed = (double)count_values(workload, xt_missed_calls_of(&layer->key));
    double timed = (double)layer->stats.times.count;
    if (!runs || missed == 0)
        return runs;
    runs = (uint64_t)((double)runs * timed / (timed + missed) + 0.5);
    return runs ? runs : 1;
}

xt_per_run xt_layer_per_run(const xt_workload *workload, const xt_layer *layer)
{
    const xt_stats *times = &layer->stats.times;
    uint64_t runs = xt_layer_timed_runs(workload, layer);
    double divisor = runs ? (double)runs : 1;
    return (xt_per_run){(double)times->count / divisor, (double)times->self_ns / divisor};
}

/* Without memory for the note, the op's next time per run is too low; forgetting cannot fail. */
static void note_forgotten(xt_workload *workload, const xt_layer *layer)
{
    xt_metric_key key = xt_forgotten_runs_of(&layer->key);
    xt_sample_room room;
    xt_stats runs =
        xt_stats_of_samples(&(xt_sample){1, 1, 1}, runs_since_forgotten(workload, layer), 0, &room);
    exectime_status_free(xt_metrics_add(&workload->metrics, &key, &runs));
    key = xt_missed_calls_of(&layer->key);
    xt_metric *missed = xt_metrics_find(workload->metrics, &key);
    if (missed)
        xt_metrics_remove(&workload->metrics, missed);
}

static size_t remove_layers(xt_workload *workload, const xt_filter *filter)
{
    size_t removed = 0;
    xt_layer *layer, *next;
    HASH_ITER (hh, workload->layers, layer, next) {
        if (xt_filter_matches_layer(filter, &layer->key)) {
            note_forgotten(workload, layer);
            workload->label_count -= xt_is_own_label(layer->key.label);
            HASH_DEL(workload->layers, layer); /* NOLINT(*.Malloc): it misreads uthash's links */
            free_layer(layer);
            removed++;
        }
    }
    return removed;
}

size_t xt_workloads_remove(xt_workload **workloads, const xt_filter *filter)
{
    size_t removed = 0;
    for (xt_workload *workload = *workloads, *next; workload; workload = next) {
        next = workload->hh.next;
        if (xt_filter_matches_workload(filter, &workload->key)) {
            HASH_DEL(*workloads, workload); /* NOLINT(*.Malloc): it misreads uthash's links */
            free_workload(workload);
            removed++;
        } else {
            removed += remove_layers(workload, filter);
            drop_if_empty(workloads, workload);
        }
    }
    return removed;
}
