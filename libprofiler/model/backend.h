/* A backend config from the inside. */
#ifndef XT_BACKEND_H
#define XT_BACKEND_H

#include <exectime/backend.h>

#include <stdatomic.h>

struct exectime_backend {
    atomic_size_t references;
    char *id;
    char *device;
    exectime_timer_vtable timer; /* `create` is NULL if there is no timer */
    void *user;
    void (*destroy)(void *user);
    exectime_backend *original; /* the one that owns `user`, if this only adds settings to it */
};

/* Undone by exectime_backend_free. */
exectime_backend *xt_backend_retain(exectime_backend *backend);

#endif
