/* Programs that dlopen the loader never bind to this module's symbols, so dlsym is wrapped too. */
#include "backends/opencl/record/module.h"

#include <dlfcn.h>
#include <stdatomic.h>

typedef void *(*dlsym_fn)(void *handle, const char *name);

/* Sanitizers call dlsym while they start, so this may use nothing that they intercept. */
static dlsym_fn next_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17",
                                           "GLIBC_2.27", "GLIBC_2.4",   "GLIBC_2.0"};
    static _Atomic(dlsym_fn) known;
    dlsym_fn found = atomic_load_explicit(&known, memory_order_relaxed);
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++) {
        found = __extension__(dlsym_fn) dlvsym(RTLD_NEXT, "dlsym", versions[i]);
        atomic_store_explicit(&known, found, memory_order_relaxed);
    }
    return found;
}

void *record_real_dlsym(void *handle, const char *name)
{
    void *volatile symbol = next_dlsym()(handle, name); /* no tail call: RTLD_NEXT means ours */
    return symbol;
}

RECORD_EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    dlsym_fn next = next_dlsym();
    /* These two search from their caller, whom the C library finds by the return address. So this
     * must be a tail call, and the module is always built with optimisation. */
    if (handle == RTLD_NEXT || handle == RTLD_DEFAULT)
        return next(handle, name);
    void *symbol = next(handle, name);
    return symbol && name[0] == 'c' && name[1] == 'l' ? record_stand_in(name, symbol) : symbol;
}
