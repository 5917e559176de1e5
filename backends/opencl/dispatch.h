/* Replacing functions in the tables through which an ICD loader calls its drivers. */
#ifndef XT_OPENCL_DISPATCH_H
#define XT_OPENCL_DISPATCH_H

#include <CL/cl_icd.h>
#include <stddef.h>
#include <stdint.h>

/* The type of a pointer to an OpenCL function, with the headers of any year. */
#define XT_CL(function) __typeof__(((cl_icd_dispatch *)0)->function)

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

typedef struct xt_patch {
    size_t offset;
    void (*function)(void);
} xt_patch;

/* The conditional has the compiler check the function's type against the slot's. */
#define XT_PATCH(slot, function)                                                                   \
    {                                                                                              \
        offsetof(cl_icd_dispatch, slot),                                                           \
            (void (*)(void))(1 ? (function) : (XT_CL(slot))0)         \
    }

/* Applies a list that ends in a NULL function to the table of `object`, which belongs to
 * `platform`. A list is applied to a table once. Slots that the platform lacks are left alone.
 * Returns NULL, or a static text that says why it could not be done. */
const char *xt_dispatch_patch(XT_CL(clGetPlatformInfo) get_info, cl_platform_id platform,
                              const void *object, const xt_patch *patches);

/* The functions that the object's table held before it was patched. */
const cl_icd_dispatch *xt_dispatch_originals(const void *object);

#endif
