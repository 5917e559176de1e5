#include "backends/opencl/library.h"

#include "libprofiler/base/array.h"

#include <dlfcn.h>
#include <string.h>

#define F(function)                                                                                \
    {                                                                                              \
#function, offsetof(cl_icd_dispatch, function)                                             \
    }

static const struct {
    const char *name;
    size_t offset;
} used[] = {
    /* clang-format off */
    F(clBuildProgram), F(clCloneKernel), F(clCreateBuffer), F(clCreateBufferWithProperties),
    F(clCreateCommandQueue), F(clCreateCommandQueueWithProperties), F(clCreateContext),
    F(clCreateContextFromType), F(clCreateFromGLBuffer), F(clCreateFromGLTexture), F(clCreateImage),
    F(clCreateImage2D), F(clCreateImage3D), F(clCreateImageWithProperties), F(clCreateKernel),
    F(clCreateProgramWithBinary), F(clCreateProgramWithSource), F(clCreateSubBuffer),
    F(clEnqueueCopyBuffer), F(clEnqueueCopyBufferRect), F(clEnqueueCopyBufferToImage),
    F(clEnqueueCopyImage), F(clEnqueueCopyImageToBuffer), F(clEnqueueFillBuffer),
    F(clEnqueueFillImage), F(clEnqueueMapBuffer), F(clEnqueueMapImage),
    F(clEnqueueMigrateMemObjects), F(clEnqueueNDRangeKernel), F(clEnqueueNativeKernel),
    F(clEnqueueReadBuffer), F(clEnqueueReadBufferRect), F(clEnqueueReadImage), F(clEnqueueSVMMap),
    F(clEnqueueSVMMemFill), F(clEnqueueSVMMemcpy), F(clEnqueueSVMMigrateMem), F(clEnqueueSVMUnmap),
    F(clEnqueueTask), F(clEnqueueUnmapMemObject), F(clEnqueueWriteBuffer),
    F(clEnqueueWriteBufferRect), F(clEnqueueWriteImage), F(clFinish), F(clFlush),
    F(clGetCommandQueueInfo), F(clGetContextInfo), F(clGetDeviceIDs), F(clGetDeviceInfo),
    F(clGetEventInfo), F(clGetEventProfilingInfo), F(clGetExtensionFunctionAddressForPlatform),
    F(clGetImageInfo), F(clGetKernelInfo), F(clGetMemObjectInfo), F(clGetPlatformIDs),
    F(clGetPlatformInfo), F(clGetProgramBuildInfo), F(clGetProgramInfo), F(clLinkProgram),
    F(clReleaseCommandQueue), F(clReleaseContext), F(clReleaseEvent), F(clReleaseKernel),
    F(clReleaseMemObject), F(clReleaseProgram), F(clRetainCommandQueue), F(clRetainEvent),
    F(clRetainKernel), F(clRetainMemObject), F(clSVMAlloc), F(clSVMFree), F(clSetKernelArg),
    F(clSetKernelArgSVMPointer), F(clWaitForEvents),
    /* clang-format on */
};

void xt_opencl_look_up(xt_lookup_fn lookup, void *handle, cl_icd_dispatch *functions)
{
    memset(functions, 0, sizeof *functions);
    for (size_t i = 0; i < XT_LENGTH(used); i++) {
        void *function = lookup(handle, used[i].name);
        memcpy((char *)functions + used[i].offset, &function, sizeof function);
    }
}

/* dlsym searches from its caller, which must be this library and not whoever passed it on. */
static void *look_up_from_here(void *handle, const char *name)
{
    void *volatile function = dlsym(handle, name);
    return function;
}

bool xt_opencl_load(bool globally, cl_icd_dispatch *functions)
{
    static const char *const names[] = {"libOpenCL.so.1", "libOpenCL.so"};
    void *library = NULL;
    bool linked = look_up_from_here(RTLD_DEFAULT, "clGetPlatformIDs");
    /* It is never closed, since drivers do not survive that. */
    for (size_t i = 0; !linked && !library && i < XT_LENGTH(names); i++)
        library = dlopen(names[i], RTLD_LAZY | (globally ? RTLD_GLOBAL : RTLD_LOCAL));
    xt_opencl_look_up(look_up_from_here, library && !globally ? library : RTLD_DEFAULT, functions);
    dlerror();
    return functions->clGetPlatformIDs;
}
