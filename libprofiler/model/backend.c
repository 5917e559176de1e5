#include "libprofiler/model/backend.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/settings.h"

#include <stdlib.h>
#include <string.h>

static exectime_status *read_timer(const exectime_timer_vtable *given, exectime_timer_vtable *timer)
{
    XT_TRY(xt_sized_read(timer, sizeof *timer, given, "exectime_timer_vtable"));
    if (given && !(timer->create && timer->destroy && timer->start && timer->stop && timer->poll))
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "a timer needs create, destroy, start, stop and poll");
    return NULL;
}

exectime_status *exectime_backend_new(const exectime_backend_options *options,
                                      exectime_backend **backend)
{
    if (!backend)
        return xt_null_argument(__func__);
    *backend = NULL;
    exectime_backend_options own;
    exectime_timer_vtable timer;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_backend_options"));
    const char *device = own.device ? own.device : "";
    XT_TRY(xt_backend_id_check(own.id));
    XT_TRY(xt_text_check(device, XT_MAX_NAME_BYTES, "the device's name"));
    XT_TRY(xt_error_within(read_timer(own.timer, &timer), "backend %s", own.id));

    exectime_backend *made = malloc(sizeof *made + strlen(own.id) + strlen(device) + 2);
    if (!made)
        return xt_no_memory();
    atomic_init(&made->references, 1);
    made->id = (char *)(made + 1);
    made->device = stpcpy(made->id, own.id) + 1;
    stpcpy(made->device, device);
    made->timer = timer;
    made->user = own.user;
    made->destroy = own.destroy;
    made->original = NULL;
    *backend = made;
    return NULL;
}

exectime_backend *xt_backend_retain(exectime_backend *backend)
{
    atomic_fetch_add(&backend->references, 1);
    return backend;
}

exectime_status *exectime_backend_with_settings(exectime_backend *backend,
                                                const char *const *settings, size_t setting_count,
                                                exectime_backend **with_settings)
{
    if (!backend || !with_settings)
        return xt_null_argument(__func__);
    *with_settings = NULL;
    char device[XT_MAX_NAME_BYTES + 1];
    XT_TRY(xt_device_with_settings(backend->device, settings, setting_count, device));
    const exectime_backend_options options = {
        .struct_size = sizeof options,
        .id = backend->id,
        .device = device,
        .timer = backend->timer.create ? &backend->timer : NULL,
        .user = backend->user,
    };
    XT_TRY(exectime_backend_new(&options, with_settings));
    (*with_settings)->original = xt_backend_retain(backend);
    return NULL;
}

void exectime_backend_free(exectime_backend *backend)
{
    while (backend && atomic_fetch_sub(&backend->references, 1) == 1) {
        exectime_backend *original = backend->original;
        if (backend->destroy)
            backend->destroy(backend->user);
        free(backend);
        backend = original;
    }
}

const char *exectime_backend_id(const exectime_backend *backend)
{
    return backend ? backend->id : "";
}

const char *exectime_backend_device(const exectime_backend *backend)
{
    return backend ? backend->device : "";
}

exectime_status *exectime_backend_timer(const exectime_backend *backend,
                                        const exectime_timer_vtable **timer, void **user)
{
    if (!backend || !timer || !user)
        return xt_null_argument(__func__);
    if (!backend->timer.create)
        return xt_error(EXECTIME_ERROR_TIMER,
                        "backend %s has no timer: give it one in exectime_backend_options.timer, "
                        "or use exectime_cpu_backend_new if its ops finish before they return",
                        backend->id);
    *timer = &backend->timer;
    *user = backend->user;
    return NULL;
}
