#include "backends/opencl/dispatch.h"
#include "libprofiler/base/thread.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Never freed: another thread may be inside a hook at any time. */
typedef struct driver {
    struct driver *older;
    cl_icd_dispatch *table;
    size_t size;
    cl_icd_dispatch originals; /* NULL past `size` */
    cl_icd_dispatch patched;   /* not NULL where a slot was replaced */
} driver;

static _Atomic(driver *) newest_driver;
static xt_mutex patching = XT_MUTEX_INIT;

static driver *find_driver(const cl_icd_dispatch *table)
{
    driver *known = atomic_load_explicit(&newest_driver, memory_order_acquire);
    while (known && known->table != table)
        known = known->older;
    return known;
}

const cl_icd_dispatch *xt_dispatch_originals(const void *object)
{
    const cl_icd_dispatch *table = xt_dispatch_of(object);
    const driver *known = find_driver(table);
    if (known)
        return &known->originals;
    /* A copy of a patched table has the hooks too. An unpatched slot identifies its original. */
    for (known = atomic_load(&newest_driver); known; known = known->older)
        if (known->originals.clGetPlatformInfo == table->clGetPlatformInfo)
            return &known->originals;
    return table;
}

/* A table may end with the last function of its platform's version. */
static size_t table_size(const char *version)
{
    static const struct {
        const char *version;
        size_t size;
    } sizes[] = {
        {"OpenCL 3.0", offsetof(cl_icd_dispatch, clSetContextDestructorCallback)},
        {"OpenCL 2.1", offsetof(cl_icd_dispatch, clSetProgramReleaseCallback)},
        {"OpenCL 2.0", offsetof(cl_icd_dispatch, clGetKernelSubGroupInfoKHR)},
        {"OpenCL 1.2", offsetof(cl_icd_dispatch, clGetDeviceIDsFromD3D11KHR)},
        {"OpenCL 1.1", offsetof(cl_icd_dispatch, clCreateSubDevicesEXT)},
    };
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (strcmp(version, sizes[i].version) >= 0)
            return sizes[i].size;
    return offsetof(cl_icd_dispatch, clGetExtensionFunctionAddress);
}

static driver *add_driver(cl_icd_dispatch *table, size_t size)
{
    driver *added = calloc(1, sizeof *added);
    if (!added)
        return NULL;
    added->older = atomic_load(&newest_driver);
    added->table = table;
    added->size = size;
    memcpy(&added->originals, table, size);
    atomic_store(&newest_driver, added);
    return added;
}

/* The PROT_ flags of the mapping that holds `address`, 0 if there is none, or -1 if that
 * cannot be found out. */
static int protection_of(const void *address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return -1;
    /* Android keeps a tag in the top byte of pointers into the heap. */
    uint64_t place = (uintptr_t)address & UINT64_MAX >> 8;
    int protection = 0;
    char *line = NULL;
    size_t capacity = 0;
    while (!protection && getline(&line, &capacity, maps) > 0) {
        char *rest;
        uint64_t first = strtoull(line, &rest, 16);
        uint64_t end = strtoull(rest + 1, &rest, 16);
        if (first <= place && place < end)
            protection = (rest[1] == 'r' ? PROT_READ : 0) | (rest[2] == 'w' ? PROT_WRITE : 0) |
                         (rest[3] == 'x' ? PROT_EXEC : 0);
    }
    free(line);
    fclose(maps);
    return protection;
}

static bool is_readable(const void *address)
{
    return (uintptr_t)address % sizeof(void *) == 0 && (protection_of(address) & PROT_READ);
}

bool xt_dispatch_exists(const void *object)
{
    if (!is_readable(object) || !is_readable(*(void *const *)object))
        return false;
    const void *function;
    memcpy(&function, &xt_dispatch_of(object)->clGetPlatformInfo, sizeof function);
    return protection_of(function) & PROT_EXEC;
}

static bool protect(const driver *known, int protection)
{
    size_t into_page = (uintptr_t)known->table % (size_t)sysconf(_SC_PAGESIZE);
    return mprotect((char *)known->table - into_page, into_page + known->size, protection) == 0;
}

static const char *apply(driver *known, const xt_patch *patches, size_t count)
{
    if (*xt_dispatch_slot(&known->patched, patches->offset))
        return NULL;
    int protection = protection_of(known->table);
    bool read_only = protection > 0 && !(protection & PROT_WRITE);
    if ((read_only || protection <= 0) &&
        !protect(known, (read_only ? protection : PROT_READ) | PROT_WRITE))
        return "its dispatch table cannot be made writable";
    for (const xt_patch *patch = patches; patch < patches + count; patch++) {
        *xt_dispatch_slot(&known->patched, patch->offset) = patch->function;
        if (*xt_dispatch_slot(&known->originals, patch->offset))
            __atomic_store_n(xt_dispatch_slot(known->table, patch->offset), patch->function,
                             __ATOMIC_RELEASE);
    }
    if (read_only)
        protect(known, protection);
    return NULL;
}

const char *xt_dispatch_patch(XT_CL(clGetPlatformInfo) get_info, cl_platform_id platform,
                              const void *object, const xt_patch *patches, size_t count)
{
    char text[1024] = "";
    /* Only the objects of an installable driver are known to begin with a table. */
    if (get_info(platform, CL_PLATFORM_ICD_SUFFIX_KHR, sizeof text, text, NULL) != CL_SUCCESS ||
        !xt_dispatch_exists(object))
        return "it is not an installable client driver (cl_khr_icd)";
    if (get_info(platform, CL_PLATFORM_VERSION, sizeof text, text, NULL) != CL_SUCCESS)
        return "it does not tell its version";

    cl_icd_dispatch *table = xt_dispatch_of(object);
    xt_mutex_lock(&patching);
    driver *known = find_driver(table);
    if (!known)
        known = add_driver(table, table_size(text));
    const char *failure = known ? apply(known, patches, count) : "memory ran out";
    xt_mutex_unlock(&patching);
    return failure;
}
