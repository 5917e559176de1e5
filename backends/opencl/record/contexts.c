/* The way in. Every queue needs a context, so hooking a platform when the program makes one sees
 * all of its commands, and never starts OpenCL, or a platform, that it would not have started. */
#include "backends/opencl/record/module.h"

#include "backends/opencl/record/objects.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef void(CL_CALLBACK *notify_fn)(const char *, const void *, size_t, void *);

#define FROM_DEVICES_PARAMETERS                                                                    \
    const cl_context_properties *properties, cl_uint num_devices, const cl_device_id *devices,     \
        notify_fn pfn_notify, void *user_data, cl_int *errcode_ret
#define FROM_DEVICES(function)                                                                     \
    (__extension__(XT_CL(clCreateContext))(function))(properties, num_devices, devices,            \
                                                      pfn_notify, user_data, errcode_ret)
#define FROM_TYPE_PARAMETERS                                                                       \
    const cl_context_properties *properties, cl_device_type device_type, notify_fn pfn_notify,     \
        void *user_data, cl_int *errcode_ret
#define FROM_TYPE(function)                                                                        \
    (__extension__(XT_CL(clCreateContextFromType))(function))(properties, device_type, pfn_notify, \
                                                              user_data, errcode_ret)

#define LOOK_UP(library, name) (__extension__(XT_CL(name)) record_real_dlsym(library, #name))

/* The library that holds an address. It is never closed: hooks and held events need it. */
static void *library_of(const void *address)
{
    Dl_info place;
    return dladdr(address, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static cl_platform_id platform_of(void *loader, cl_context context)
{
    XT_CL(clGetContextInfo) context_info = LOOK_UP(loader, clGetContextInfo);
    XT_CL(clGetDeviceInfo) device_info = LOOK_UP(loader, clGetDeviceInfo);
    size_t size = 0;
    if (!context_info || !device_info ||
        context_info(context, CL_CONTEXT_DEVICES, 0, NULL, &size) || !size)
        return NULL;
    cl_platform_id platform = NULL;
    cl_device_id *devices = malloc(size);
    if (devices && !context_info(context, CL_CONTEXT_DEVICES, size, devices, NULL))
        device_info(devices[0], CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    free(devices);
    return platform;
}

static bool hook_table(XT_CL(clGetPlatformInfo) get_info, cl_platform_id platform, void *object)
{
    return !xt_dispatch_patch(get_info, platform, object, record_queue_patches) &&
           !xt_dispatch_patch(get_info, platform, object, record_argument_patches) &&
           !xt_dispatch_patch(get_info, platform, object, record_wait_patches) &&
           !xt_hook_install(&record_listener, get_info, platform, object);
}

static bool hook_context(void *loader, cl_context context)
{
    XT_CL(clGetPlatformInfo) get_info = LOOK_UP(loader, clGetPlatformInfo);
    cl_platform_id platform = platform_of(loader, context);
    return get_info && platform && hook_table(get_info, platform, context) &&
           hook_table(get_info, platform, platform);
}

static void start(void)
{
    pthread_atfork(record_objects_lock, record_objects_unlock, record_objects_unlock);
    record_collector_start();
}

static cl_context adopt(const void *constructor, cl_context context)
{
    if (!context || !record_connect())
        return context;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    void *loader = library_of(constructor);
    if (loader && hook_context(loader, context))
        record_note(RECORD_SAW_DEVICE, 1, "the program made an OpenCL context but no queue");
    else
        record_note(RECORD_CANNOT_SEE, 1, "the program's OpenCL driver could not be hooked");
    return context;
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
    void *symbol = library ? record_real_dlsym(library, name) : NULL;
    return symbol && !is_ours(symbol) ? symbol : NULL;
}

/* What the caller would have bound to. A plug-in, such as a Python extension, has its loader in a
 * scope of its own, which RTLD_NEXT does not search. */
static void *displaced(const char *name, const void *caller, cl_int *error)
{
    void *symbol = record_real_dlsym(RTLD_NEXT, name);
    if (!symbol)
        symbol = find_in(library_of(caller), name);
    if (!symbol)
        symbol = find_in(dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
    dlerror();
    if (!symbol && error)
        *error = CL_INVALID_PLATFORM;
    return symbol;
}

RECORD_EXPORT cl_context clCreateContext(FROM_DEVICES_PARAMETERS)
{
    void *real = displaced(__func__, __builtin_return_address(0), errcode_ret);
    return real ? adopt(real, FROM_DEVICES(real)) : NULL;
}

RECORD_EXPORT cl_context clCreateContextFromType(FROM_TYPE_PARAMETERS)
{
    void *real = displaced(__func__, __builtin_return_address(0), errcode_ret);
    return real ? adopt(real, FROM_TYPE(real)) : NULL;
}

/* A process may hold several loaders, as when a Python wheel brings its own. Each gets a pair of
 * stand-ins, because a function pointer can carry nothing else. */
#define MAX_LOADERS 4
static _Atomic(void *) from_devices[MAX_LOADERS];
static _Atomic(void *) from_type[MAX_LOADERS];

#define DEFINE_STAND_INS(n)                                                                        \
    static cl_context from_devices_##n(FROM_DEVICES_PARAMETERS)                                    \
    {                                                                                              \
        void *real = atomic_load(&from_devices[n]);                                                \
        return adopt(real, FROM_DEVICES(real));                                                    \
    }                                                                                              \
    static cl_context from_type_##n(FROM_TYPE_PARAMETERS)                                          \
    {                                                                                              \
        void *real = atomic_load(&from_type[n]);                                                   \
        return adopt(real, FROM_TYPE(real));                                                       \
    }

DEFINE_STAND_INS(0)
DEFINE_STAND_INS(1)
DEFINE_STAND_INS(2)
DEFINE_STAND_INS(3)

/* MAX_LOADERS if there is no room. */
static size_t claim(_Atomic(void *) *slots, void *symbol)
{
    size_t slot = is_ours(symbol) ? MAX_LOADERS : 0;
    for (; slot < MAX_LOADERS; slot++) {
        void *held = NULL;
        if (atomic_compare_exchange_strong(&slots[slot], &held, symbol) || held == symbol)
            break;
    }
    return slot;
}

void *record_stand_in(const char *name, void *symbol)
{
    static const XT_CL(clCreateContext) devices_stand_ins[MAX_LOADERS] = {
        from_devices_0, from_devices_1, from_devices_2, from_devices_3};
    static const XT_CL(clCreateContextFromType) type_stand_ins[MAX_LOADERS] = {
        from_type_0, from_type_1, from_type_2, from_type_3};
    size_t slot;
    if (strcmp(name, "clCreateContext") == 0 && (slot = claim(from_devices, symbol)) < MAX_LOADERS)
        return __extension__(void *) devices_stand_ins[slot];
    if (strcmp(name, "clCreateContextFromType") == 0 &&
        (slot = claim(from_type, symbol)) < MAX_LOADERS)
        return __extension__(void *) type_stand_ins[slot];
    return symbol;
}
