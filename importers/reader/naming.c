#include "importers/reader/naming.h"

#include "libprofiler/base/error.h"
#include "libprofiler/model/settings.h"

#include <inttypes.h>
#include <stdio.h>

typedef char device_name[XT_MAX_NAME_BYTES + 1];

typedef struct naming {
    const exectime_import_options *options;
    const char *renamed; /* the backend that takes the options' id; may be NULL */
    bool without_latency;
    uint32_t model; /* for a workload that has none */
} naming;

static exectime_status *add_settings(const exectime_import_options *options, const char *own,
                                     device_name named)
{
    for (size_t i = 0; i < options->setting_count; i++) {
        xt_setting setting;
        XT_TRY(xt_setting_parse(options->settings[i], &setting));
        if (xt_device_find_setting(own, &setting))
            continue;
        device_name before;
        stpcpy(before, named);
        XT_TRY(xt_device_with_settings(before, &options->settings[i], 1, named));
    }
    return NULL;
}

/* Points `*id` and `*device` at their new names, the device's in `named`. */
static exectime_status *rename_device(const naming *self, const char **id, const char **device,
                                      device_name named)
{
    const exectime_import_options *options = self->options;
    const char *own = *device;
    const char *hardware =
        options->device && !xt_device_hardware_length(own) ? options->device : "";
    if (snprintf(named, sizeof(device_name), "%s%s%s", hardware, hardware[0] && own[0] ? " " : "",
                 own) > XT_MAX_NAME_BYTES)
        return xt_error(EXECTIME_ERROR_LIMIT,
                        "a device's name and settings are limited to %d bytes", XT_MAX_NAME_BYTES);
    if (self->renamed && strcmp(*id, self->renamed) == 0)
        *id = options->backend;
    *device = named;
    return add_settings(options, own, named);
}

static exectime_status *add_series(const xt_series *series, const naming *self, xt_table *into)
{
    xt_series_key key = series->key;
    device_name device, to_device;
    XT_TRY(rename_device(self, &key.backend, &key.device, device));
    if (key.transfer)
        XT_TRY(rename_device(self, &key.name, &key.to_device, to_device));
    return xt_table_add_series(into, &key, series);
}

static exectime_status *list_device(const naming *self, const char *id, const char *device,
                                    char *devices)
{
    device_name named;
    XT_TRY(rename_device(self, &id, &device, named));
    return xt_devices_add(devices, id, device);
}

static exectime_status *list_devices(const xt_table *from, const naming *self, const char *given,
                                     char *devices)
{
    xt_device each;
    for (const char *rest = given; (rest = xt_devices_next(rest, &each));)
        XT_TRY(list_device(self, each.id, each.name, devices));
    for (const xt_device_index *id = from->backends; id && !given[0]; id = id->hh.next)
        for (const xt_listed_device *device = id->devices; device; device = device->hh.next)
            XT_TRY(list_device(self, id->id, device->name, devices));
    return NULL;
}

static exectime_status *add_workload(const xt_table *from, const xt_workload *workload,
                                     const naming *self, xt_table *into)
{
    const char *name = self->options->workload;
    char devices[XT_MAX_DEVICES_BYTES + 1] = "";
    XT_TRY(list_devices(from, self, workload->key.devices, devices));
    xt_workload_key key = {workload->key.name[0] || !name ? workload->key.name : name, devices,
                           workload->key.model ? workload->key.model : self->model};
    const xt_stats none = {0};
    XT_TRY(xt_workloads_add_runs(&into->workloads, &key,
                                 self->without_latency ? &none : &workload->latency,
                                 workload->timed_runs));
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        xt_layer_key renamed = layer->key;
        device_name device;
        XT_TRY(rename_device(self, &renamed.backend, &renamed.device, device));
        XT_TRY(xt_workloads_add_layer(&into->workloads, &key, &renamed, &layer->stats));
    }
    for (const xt_metric *metric = workload->metrics; metric; metric = metric->hh.next)
        XT_TRY(xt_workloads_add_metric(&into->workloads, &key, &metric->key, &metric->values));
    return NULL;
}

/* One id for two backends would mix the times of different hardware. */
static exectime_status *choose_renamed(const xt_file_reading *reading, const char **renamed)
{
    const char *host = reading->host_backend;
    const char *wanted = reading->options->backend;
    const xt_device_index *backends = reading->contents.table.backends;
    for (const xt_device_index *backend = backends; backend; backend = backend->hh.next) {
        if (strcmp(backend->id, host) == 0)
            continue;
        if (*renamed)
            return xt_error(EXECTIME_ERROR_AMBIGUOUS,
                            "ops ran on both %s and %s, which cannot both be the backend \"%s\": "
                            "import it without naming one",
                            *renamed, backend->id, wanted);
        *renamed = backend->id;
    }
    *renamed = *renamed ? *renamed : host;
    if (HASH_COUNT(backends) > 1 && strcmp(*renamed, wanted) != 0)
        xt_warn(reading, "%s is imported as \"%s\", and what ran on %s keeps that id", *renamed,
                wanted, host);
    return NULL;
}

static uint32_t model_of(const xt_file_reading *reading)
{
    if (reading->options->model_identity)
        return xt_model_id(reading->options->model_identity);
    char text[24];
    snprintf(text, sizeof text, "%" PRIx64, reading->model_hash);
    return reading->model_hash ? xt_model_id(text) : 0;
}

exectime_status *xt_add_named(const xt_file_reading *reading, xt_table *into)
{
    const xt_table *from = &reading->contents.table;
    const bool is_profile = reading->host_backend;
    naming self = {reading->options, NULL, is_profile && reading->options->without_latency,
                   is_profile ? model_of(reading) : 0};
    if (is_profile && reading->options->backend)
        XT_TRY(choose_renamed(reading, &self.renamed));
    for (const xt_series *series = from->series; series; series = series->hh.next)
        XT_TRY(add_series(series, &self, into));
    for (const xt_workload *workload = from->workloads; workload; workload = workload->hh.next)
        XT_TRY(add_workload(from, workload, &self, into));
    return NULL;
}
