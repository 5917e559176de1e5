#include "store/device_index.h"

#include "libprofiler/base/error.h"

static xt_device_index *find_backend(const xt_device_index *index, const char *id)
{
    xt_device_index *backend;
    HASH_FIND_STR(index, id, backend);
    return backend;
}

static xt_listed_device *find_device(const xt_device_index *backend, const char *name)
{
    xt_listed_device *device;
    HASH_FIND_STR(backend->devices, name, device);
    return device;
}

static xt_device_index *add_backend(xt_device_index **index, const char *id)
{
    xt_device_index *backend = calloc(1, sizeof *backend + strlen(id) + 1);
    if (!backend)
        return NULL;
    stpcpy(backend->id, id);
    HASH_ADD_STR(*index, id, backend);
    return XT_HASH_KEEP(backend);
}

static xt_listed_device *add_device(xt_device_index *backend, const char *name)
{
    xt_listed_device *device = calloc(1, sizeof *device + strlen(name) + 1);
    if (!device)
        return NULL;
    stpcpy(device->name, name);
    HASH_ADD_STR(backend->devices, name, device);
    return XT_HASH_KEEP(device);
}

static void remove_if_empty(xt_device_index **index, xt_device_index *backend)
{
    if (backend->devices)
        return;
    HASH_DEL(*index, backend);
    free(backend);
}

exectime_status *xt_device_index_add(xt_device_index **index, const char *id, const char *device)
{
    xt_device_index *backend = find_backend(*index, id);
    backend = backend ? backend : add_backend(index, id);
    if (!backend)
        return xt_no_memory();
    xt_listed_device *counted = find_device(backend, device);
    counted = counted ? counted : add_device(backend, device);
    if (!counted) {
        remove_if_empty(index, backend);
        return xt_no_memory();
    }
    counted->uses++;
    return NULL;
}

void xt_device_index_remove(xt_device_index **index, const char *id, const char *device)
{
    xt_device_index *backend = find_backend(*index, id);
    xt_listed_device *counted = backend ? find_device(backend, device) : NULL;
    if (!counted || --counted->uses)
        return;
    HASH_DEL(backend->devices, counted);
    free(counted);
    remove_if_empty(index, backend);
}

const xt_listed_device *xt_device_index_find(const xt_device_index *index, const char *id)
{
    const xt_device_index *backend = find_backend(index, id);
    return backend ? backend->devices : NULL;
}

static void free_backend(xt_device_index *backend)
{
    XT_HASH_FREE(backend->devices, free);
    free(backend);
}

void xt_device_index_free(xt_device_index **index)
{
    XT_HASH_FREE(*index, free_backend);
}
