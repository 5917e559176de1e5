/* Functions of extensions, which a program asks the driver for, and which bypass its table. */
#include "backends/opencl/record/module.h"

#include <string.h>

/* From cl_intel_unified_shared_memory, which older headers lack. */
#define MEM_ALLOC_BASE_PTR 0x419B
#define MEM_ALLOC_SIZE 0x419C
typedef cl_int(CL_API_CALL *set_pointer_fn)(cl_kernel, cl_uint, const void *);
typedef cl_int(CL_API_CALL *allocation_info_fn)(cl_context, const void *, cl_uint, size_t, void *,
                                                size_t *);

/* These belong to the first platform that was asked. Arguments on any other are left out, with a
 * warning. */
static struct {
    _Atomic(cl_platform_id) platform;
    _Atomic(const cl_icd_dispatch *) driver;
    _Atomic(allocation_info_fn) allocation_info;
    _Atomic(set_pointer_fn) set_pointer;
} unified;

static uint64_t ask_driver(cl_kernel kernel, const void *address)
{
    allocation_info_fn info = atomic_load(&unified.allocation_info);
    cl_context context;
    const char *base = NULL;
    size_t size = 0;
    if (!info ||
        atomic_load(&unified.driver)
            ->clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof context, &context, NULL) ||
        info(context, address, MEM_ALLOC_BASE_PTR, sizeof base, &base, NULL) ||
        info(context, address, MEM_ALLOC_SIZE, sizeof size, &size, NULL))
        return 0;
    size_t skipped = (uintptr_t)address - (uintptr_t)base;
    return skipped < size ? size - skipped : 0;
}

uint64_t record_unified_bytes(const cl_icd_dispatch *driver, cl_kernel kernel, const void *address)
{
    if (!address)
        return 0;
    uint64_t bytes = driver == atomic_load(&unified.driver) ? ask_driver(kernel, address) : 0;
    if (!bytes)
        record_note(RECORD_WARNING, 1,
                    "some kernels' arguments are shared memory of unknown length, such as the "
                    "host's own, and are left out of their sizes");
    return bytes;
}

static cl_int CL_API_CALL set_pointer(cl_kernel kernel, cl_uint index, const void *address)
{
    cl_int result = atomic_load(&unified.set_pointer)(kernel, index, address);
    if (result == CL_SUCCESS)
        record_bind_argument(kernel, index,
                             record_unified_bytes(atomic_load(&unified.driver), kernel, address));
    return result;
}

static void *wrap_set_pointer(const cl_icd_dispatch *driver, cl_platform_id platform,
                              void *function)
{
    cl_platform_id held = NULL;
    if (!atomic_compare_exchange_strong(&unified.platform, &held, platform) && held != platform)
        return function;
    if (function == __extension__(void *) set_pointer) /* it came through two hooks */
        return function;
    void *info =
        driver->clGetExtensionFunctionAddressForPlatform(platform, "clGetMemAllocInfoINTEL");
    atomic_store(&unified.driver, driver);
    atomic_store(&unified.allocation_info, __extension__(allocation_info_fn) info);
    atomic_store(&unified.set_pointer, __extension__(set_pointer_fn) function);
    return __extension__(void *) set_pointer;
}

XT_WRAPPER(void *, return, return NULL, false, platform, clGetExtensionFunctionAddressForPlatform,
           (cl_platform_id platform, const char *name), (platform, name))
{
    void *function = driver->clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function)
        return NULL;
    if (strcmp(name, "clSetKernelArgMemPointerINTEL") == 0)
        return wrap_set_pointer(driver, platform, function);
    /* A command buffer's event can read 0. */
    if (strcmp(name, "clEnqueueCommandBufferKHR") == 0)
        record_note(RECORD_WARNING, 1,
                    "the program looked up clEnqueueCommandBufferKHR: commands in command buffers "
                    "are not recorded");
    if (strcmp(name, "clEnqueueMemcpyINTEL") == 0)
        record_note(
            RECORD_WARNING, 1,
            "the program looked up clEnqueueMemcpyINTEL: copies and fills of unified shared "
            "memory are not recorded");
    return function;
}

const xt_wrapper *const record_extension_wrappers[] = {
    &wrap_clGetExtensionFunctionAddressForPlatform, NULL};
