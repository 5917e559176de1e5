/* A copy of the part of a store that has one workload's name, or certain settings. */
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/settings.h"
#include "store/store.h"

#include <stdio.h>

#define LISTED_NAMES 8

typedef struct choice {
    exectime_selection wanted;
    xt_device_index *devices;  /* of entries and workloads alike */
    xt_device_index *left_out; /* those of them that the settings rule out */
} choice;

static bool has_device(const xt_device_index *index, const char *id, const char *name)
{
    const xt_listed_device *devices = xt_device_index_find(index, id);
    const xt_listed_device *found;
    HASH_FIND_STR(devices, name, found);
    return found;
}

static exectime_status *list_devices(const xt_table *table, xt_device_index **devices)
{
    for (const xt_device_index *backend = table->backends; backend; backend = backend->hh.next)
        for (const xt_listed_device *device = backend->devices; device; device = device->hh.next)
            XT_TRY(xt_device_index_add(devices, backend->id, device->name));
    xt_device each;
    for (const xt_workload *workload = table->workloads; workload; workload = workload->hh.next)
        for (const char *rest = workload->key.devices; (rest = xt_devices_next(rest, &each));)
            XT_TRY(xt_device_index_add(devices, each.id, each.name));
    return NULL;
}

static bool has_value(const char *device, xt_setting wanted)
{
    xt_setting own = wanted;
    return xt_device_find_setting(device, &own) && own.value_length == wanted.value_length &&
           memcmp(own.value, wanted.value, own.value_length) == 0;
}

static void add_name(char *list, size_t size, size_t *count, const char *name)
{
    size_t used = strlen(list);
    char quoted[XT_DEVICE_SIZE + 2];
    snprintf(quoted, sizeof quoted, "\"%s\"", name);
    if (strstr(list, quoted))
        return;
    if (++*count <= LISTED_NAMES)
        snprintf(list + used, size - used, "%s%s", used ? ", " : "", quoted);
    else if (*count == LISTED_NAMES + 1)
        snprintf(list + used, size - used, " and more");
}

/* A backend none of whose devices has the key is left whole: threads say nothing of a GPU. */
static exectime_status *apply_setting(choice *self, const char *text)
{
    xt_setting wanted;
    XT_TRY(xt_setting_parse(text, &wanted));
    bool found = false;
    char names[1024] = "";
    size_t count = 0;
    for (const xt_device_index *backend = self->devices; backend; backend = backend->hh.next) {
        bool has_key = false;
        for (const xt_listed_device *device = backend->devices; device; device = device->hh.next) {
            xt_setting own = wanted;
            has_key |= xt_device_find_setting(device->name, &own);
            add_name(names, sizeof names, &count, xt_device_join(backend->id, device->name).text);
        }
        for (const xt_listed_device *device = backend->devices; has_key && device;
             device = device->hh.next) {
            if (has_value(device->name, wanted))
                found |= !has_device(self->left_out, backend->id, device->name);
            else
                XT_TRY(xt_device_index_add(&self->left_out, backend->id, device->name));
        }
    }
    if (!found)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "no device has the setting %s%s: the store has %s",
                        text, text == self->wanted.settings[0] ? "" : " with the others",
                        count ? names : "none");
    return NULL;
}

static bool keeps_workload(const choice *self, const xt_workload_key *key)
{
    xt_device each;
    for (const char *rest = key->devices; (rest = xt_devices_next(rest, &each));)
        if (has_device(self->left_out, each.id, each.name))
            return false;
    return true;
}

static exectime_status *copy_workloads(const choice *self, const xt_table *from, xt_table *into)
{
    const char *name = self->wanted.workload;
    char names[1024] = "";
    size_t count = 0;
    for (const xt_workload *workload = from->workloads; workload; workload = workload->hh.next) {
        if (!keeps_workload(self, &workload->key))
            continue;
        add_name(names, sizeof names, &count, workload->key.name);
        if (!name || strcmp(name, workload->key.name) == 0)
            XT_TRY(xt_workloads_add(&into->workloads, &workload->key, workload));
    }
    if (name && !into->workloads)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "there is no workload \"%s\": the store has %s",
                        name, count ? names : "none");
    return NULL;
}

static exectime_status *copy_registered(const choice *self, const xt_device_index *from,
                                        xt_device_index **into)
{
    for (const xt_device_index *backend = from; backend; backend = backend->hh.next)
        for (const xt_listed_device *device = backend->devices; device; device = device->hh.next)
            if (!has_device(self->left_out, backend->id, device->name))
                XT_TRY(xt_device_index_add(into, backend->id, device->name));
    return NULL;
}

static exectime_status *copy_chosen(choice *self, const xt_table *from, xt_table *into)
{
    XT_TRY(list_devices(from, &self->devices));
    for (size_t i = 0; i < self->wanted.setting_count; i++)
        XT_TRY(apply_setting(self, self->wanted.settings[i]));
    for (const xt_series *series = from->series; series; series = series->hh.next) {
        const xt_series_key *key = &series->key;
        if (!has_device(self->left_out, key->backend, key->device) &&
            !(key->transfer && has_device(self->left_out, key->name, key->to_device)))
            XT_TRY(xt_table_add_series(into, key, series));
    }
    return copy_workloads(self, from, into);
}

exectime_status *exectime_store_select(exectime_store *store, const exectime_selection *selection,
                                       exectime_store **part)
{
    if (part)
        *part = NULL;
    if (!store || !part)
        return xt_null_argument(__func__);
    choice self = {0};
    XT_TRY(xt_sized_read(&self.wanted, sizeof self.wanted, selection, "exectime_selection"));
    if (self.wanted.setting_count && !self.wanted.settings)
        return xt_null_argument(__func__);
    XT_TRY(xt_store_new(part));
    xt_store_lock(store);
    exectime_status *status = copy_chosen(&self, &store->table, &(*part)->table);
    if (!status)
        status = copy_registered(&self, store->registered, &(*part)->registered);
    xt_store_unlock(store);
    xt_device_index_free(&self.devices);
    xt_device_index_free(&self.left_out);
    if (status) {
        xt_store_delete(*part);
        *part = NULL;
    }
    return status;
}
