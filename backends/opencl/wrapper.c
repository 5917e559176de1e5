#include "backends/opencl/wrapper.h"
#include "libprofiler/base/thread.h"

#include <string.h>

#define TABLE_SLOTS (sizeof(cl_icd_dispatch) / sizeof(xt_function))

xt_wrapped_library xt_wrapped_libraries[XT_MAX_LIBRARIES];
static atomic_size_t library_count;

const xt_wrapper *xt_wrappers_find(const xt_wrapper *const *wrappers, const char *name)
{
    while (*wrappers && strcmp((*wrappers)->name, name) != 0)
        wrappers++;
    return *wrappers;
}

const char *xt_wrappers_patch(const xt_wrapper *const *wrappers, XT_CL(clGetPlatformInfo) get_info,
                              cl_platform_id platform, const void *object)
{
    xt_patch patches[TABLE_SLOTS];
    size_t count = 0;
    for (; wrappers[count]; count++)
        patches[count] = wrappers[count]->patch;
    return xt_dispatch_patch(get_info, platform, object, patches, count);
}

xt_wrapped_library *xt_wrap_library(const cl_icd_dispatch *functions)
{
    static xt_mutex adding = XT_MUTEX_INIT;
    xt_mutex_lock(&adding);
    size_t count = atomic_load(&library_count);
    size_t i = 0;
    while (i < count &&
           memcmp(&xt_wrapped_libraries[i].functions, functions, sizeof *functions) != 0)
        i++;
    if (i == count && i < XT_MAX_LIBRARIES) {
        xt_wrapped_libraries[i].functions = *functions;
        atomic_store(&library_count, count + 1);
    }
    xt_mutex_unlock(&adding);
    return i < XT_MAX_LIBRARIES ? &xt_wrapped_libraries[i] : NULL;
}

xt_wrapped_library *xt_wrapped_library_of(const xt_wrapper *wrapper, xt_function function)
{
    size_t count = atomic_load(&library_count);
    for (size_t i = 0; i < count; i++)
        if (*xt_dispatch_slot(&xt_wrapped_libraries[i].functions, wrapper->patch.offset) ==
            function)
            return &xt_wrapped_libraries[i];
    return NULL;
}
