/* Giving a program stand-ins for its OpenCL library's functions: those that it is linked with, and
 * those that it finds by dlsym. */
#include "backends/opencl/record/module.h"

#include <dlfcn.h>

#define REMEMBERED_CALLS 64

static void *find(void *handle, const char *name)
{
    void *volatile symbol = record_real_dlsym()(handle, name); /* no tail call: RTLD_NEXT is ours */
    return symbol;
}

/* The library that holds an address. It is never closed: stand-ins and held events need it. */
static void *library_of(const void *address)
{
    Dl_info place;
    return dladdr(address, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static bool is_ours(const void *symbol)
{
    static const char here;
    Dl_info theirs;
    Dl_info ours;
    return dladdr(symbol, &theirs) && dladdr(&here, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

static void *find_in(void *library, const char *name)
{
    void *symbol = library ? find(library, name) : NULL;
    return symbol && !is_ours(symbol) ? symbol : NULL;
}

/* What code in `library` would have bound to. A plug-in, such as a Python extension, has its OpenCL
 * library in a scope of its own, which RTLD_NEXT does not search. */
static void *find_displaced(void *library, const char *name)
{
    void *symbol = find(RTLD_NEXT, name);
    return symbol ? symbol : find_in(library, name);
}

/* `symbol` is what `lookup` finds for the wrapper. Past the limit on libraries, it is returned
 * unwrapped. */
static void *stand_in_for(const xt_wrapper *wrapper, void *symbol, xt_lookup_fn lookup,
                          void *handle)
{
    xt_wrapped_library *library = xt_wrapped_library_of(wrapper, __extension__(xt_function) symbol);
    if (!library) {
        cl_icd_dispatch functions;
        xt_opencl_look_up(lookup, handle, &functions);
        library_of(symbol);
        library = xt_wrap_library(&functions);
    }
    dlerror();
    return library ? __extension__(void *) xt_stand_in(wrapper, library) : symbol;
}

static void *resolve(const xt_wrapper *wrapper, const void *caller)
{
    void *scope = find(RTLD_NEXT, wrapper->name) ? NULL : library_of(caller);
    void *symbol = find_displaced(scope, wrapper->name);
    if (symbol)
        return stand_in_for(wrapper, symbol, find_displaced, scope);
    dlerror();
    return NULL;
}

/* For a call whose true caller was hidden, as by a tail call. */
static xt_function last_resort(const xt_wrapper *wrapper)
{
    for (size_t i = 0; i < XT_MAX_LIBRARIES; i++)
        if (*xt_dispatch_slot(&xt_wrapped_libraries[i].functions, wrapper->patch.offset))
            return wrapper->stand_ins[i];
    void *loader = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = find_in(loader, wrapper->name);
    dlerror();
    return __extension__(xt_function)(symbol ? stand_in_for(wrapper, symbol, find_in, loader)
                                             : NULL);
}

xt_function xt_wrapper_resolve(const xt_wrapper *wrapper, const void *caller)
{
    xt_function for_all = atomic_load_explicit(wrapper->resolved, memory_order_acquire);
    if (for_all)
        return for_all;
    static _Thread_local struct call {
        const xt_wrapper *wrapper;
        const void *caller;
        xt_function next;
    } calls[REMEMBERED_CALLS];
    struct call *known = &calls[((uintptr_t)caller ^ (uintptr_t)caller >> 6) % REMEMBERED_CALLS];
    if (known->wrapper == wrapper && known->caller == caller)
        return known->next;
    bool is_global = find(RTLD_NEXT, wrapper->name);
    xt_function next = __extension__(xt_function) resolve(wrapper, caller);
    if (!next)
        next = last_resort(wrapper);
    if (is_global)
        atomic_store(wrapper->resolved, next);
    else if (next)
        *known = (struct call){wrapper, caller, next};
    return next;
}

/* What the program would have found without this module, as a stand-in. */
__attribute__((noinline)) static void *look_up_wrapped(const xt_wrapper *wrapper, void *handle,
                                                       const void *caller)
{
    void *symbol = find(handle, wrapper->name);
    if (!symbol)
        return NULL;
    if (!is_ours(symbol))
        return handle == RTLD_DEFAULT ? symbol : stand_in_for(wrapper, symbol, find_in, handle);
    symbol = resolve(wrapper, handle == RTLD_DEFAULT ? caller : NULL);
    return symbol ? symbol : find(RTLD_NEXT, wrapper->name); /* fails, and sets dlerror */
}

/* Sanitizers call this while they start, so until a name is OpenCL's, it may use nothing that they
 * intercept. */
RECORD_EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    const xt_wrapper *wrapper = NULL;
    if (handle != RTLD_NEXT && name[0] == 'c' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z')
        wrapper = record_find_wrapper(name);
    if (wrapper)
        return look_up_wrapped(wrapper, handle, __builtin_return_address(0));
    /* The C library finds the caller, from whom it searches, by the return address. So this must be
     * a tail call, and the module is always built with optimisation. */
    return record_real_dlsym()(handle, name);
}
