/* Replacing functions in the tables through which an ICD loader calls its drivers. */
#ifndef XT_OPENCL_DISPATCH_H
#define XT_OPENCL_DISPATCH_H

#include "backends/opencl/library.h"

#include <stddef.h>
#include <stdint.h>

/* In slot 0 of a table, it says that the driver follows ICD 2.0. */
#define XT_ICD2_TAG ((uintptr_t)UINT64_C(0x4F50454E434C3331))

/* The table through which the loader sends calls on any OpenCL object. */
static inline cl_icd_dispatch *xt_dispatch_of(const void *object)
{
    cl_icd_dispatch *const *words = object;
    if ((uintptr_t)words[0]->clGetPlatformIDs == XT_ICD2_TAG && words[1])
        return words[1];
    return words[0];
}

/* Whether a handle leads to such a table, as a vendor's own need not. It reads only what is mapped.
 */
bool xt_dispatch_exists(const void *object);

typedef void (*xt_function)(void);

/* What to put in one slot of a table. */
typedef struct xt_patch {
    size_t offset;
    xt_function function;
} xt_patch;

static inline xt_function *xt_dispatch_slot(cl_icd_dispatch *table, size_t offset)
{
    return (xt_function *)((char *)table + offset);
}

/* Applies patches to the table of `object`, which belongs to `platform`. Each is applied to a table
 * once. Slots that the platform lacks are left alone. Returns NULL, or a static text that says why
 * it could not be done. */
const char *xt_dispatch_patch(XT_CL(clGetPlatformInfo) get_info, cl_platform_id platform,
                              const void *object, const xt_patch *patches, size_t count);

/* The functions that the object's table held before it was patched. */
const cl_icd_dispatch *xt_dispatch_originals(const void *object);

#endif
