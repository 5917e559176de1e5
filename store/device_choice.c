#include "store/device_choice.h"

#include "libprofiler/base/error.h"
#include "libprofiler/model/processor_name.h"

/* A store that knows this machine's processor by its former name goes on using that, so that its
 * entries still answer. */
static const char *name_in_store(const exectime_store *store, const char *id, const char *device)
{
    const xt_processor *processor = xt_this_processor();
    if (strcmp(device, processor->name) != 0)
        return device;
    const xt_listed_device *devices = xt_device_index_find(store->table.backends, id);
    const xt_listed_device *former;
    HASH_FIND_STR(devices, processor->former_name, former);
    return former ? processor->former_name : device;
}

exectime_status *xt_store_register(exectime_store *store, const char *id, const char **device)
{
    XT_TRY(xt_backend_id_check(id));
    XT_TRY(xt_text_check(*device, XT_MAX_NAME_BYTES, "the device's name"));
    xt_store_lock(store);
    *device = name_in_store(store, id, *device);
    exectime_status *status = xt_device_index_add(&store->registered, id, *device);
    xt_store_changed(store);
    xt_store_unlock(store);
    return status;
}

exectime_status *exectime_store_register_device(exectime_store *store, const char *id,
                                                const char *device)
{
    return store && device ? xt_store_register(store, id, &device) : xt_null_argument(__func__);
}

static exectime_status *choose_device(const xt_listed_device *devices, const char *state,
                                      xt_device_choice *place)
{
    const xt_listed_device *second = devices->hh.next;
    if (second)
        return xt_error(EXECTIME_ERROR_AMBIGUOUS,
                        "backend %s has %u devices %s: say which, as in \"%s\" or \"%s\"",
                        place->id, HASH_COUNT(devices), state,
                        xt_device_join(place->id, devices->name).text,
                        xt_device_join(place->id, second->name).text);
    place->device = devices->name;
    return NULL;
}

static exectime_status *split_name(const exectime_store *store, const char *name,
                                   const char *device_name, xt_device_choice *place)
{
    size_t length = (size_t)(device_name - name) - 1;
    if (length > XT_MAX_NAME_BYTES)
        return xt_backend_id_check(name);
    *(char *)mempcpy(place->id_buffer, name, length) = '\0';
    place->id = place->id_buffer;
    place->device = name_in_store(store, place->id, device_name);
    const xt_listed_device *device = xt_device_index_find(store->registered, place->id);
    for (; device && !place->registered; device = device->hh.next)
        place->registered = strcmp(device->name, place->device) == 0;
    return NULL;
}

static exectime_status *find_place(const exectime_store *store, const char *name,
                                   const xt_device_index *stored, xt_device_choice *place)
{
    place->id = name;
    place->device = "";
    place->registered = false;
    const char *device_name = xt_device_name_in(name);
    if (device_name)
        return split_name(store, name, device_name, place);
    const xt_listed_device *devices = xt_device_index_find(store->registered, name);
    if (devices) {
        place->registered = true;
        return choose_device(devices, "in use", place);
    }
    devices = xt_device_index_find(stored, name);
    return devices ? choose_device(devices, "in the store", place) : NULL;
}

exectime_status *xt_choose_device_to_query(const exectime_store *store, const char *name,
                                           xt_device_choice *place)
{
    return find_place(store, name, store->table.backends, place);
}

exectime_status *xt_choose_device_to_add_to(const exectime_store *store, const char *name,
                                            xt_device_choice *place)
{
    return find_place(store, name, NULL, place);
}
