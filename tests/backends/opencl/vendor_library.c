/* A stand-in for a vendor's libOpenCL.so: its exports go straight into a driver, with no loader and
 * past the driver's table. The driver is PoCL, or the library that VENDOR_DRIVER names.
 *
 * With VENDOR_FRONT_FOR, it is a runtime's own front for that library, as TVM has. */
#include "backends/opencl/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch driver;

static void load(void)
{
    const char *behind = getenv("VENDOR_FRONT_FOR");
    if (behind) {
        xt_opencl_look_up(dlsym, dlopen(behind, RTLD_NOW), &driver);
        unsetenv("VENDOR_FRONT_FOR"); /* that may be a copy of this library */
        return;
    }
    const char *name = getenv("VENDOR_DRIVER");
    void *library = dlopen(name ? name : "libpocl.so.2", RTLD_NOW);
    void *(*find)(const char *) = NULL;
    if (library)
        *(void **)&find = dlsym(library, "clGetExtensionFunctionAddress");
    __typeof__(driver.clGetPlatformIDs) list = NULL;
    if (find)
        *(void **)&list = find("clIcdGetPlatformIDsKHR");
    cl_platform_id platform;
    if (!list || list(1, &platform, NULL)) {
        fprintf(stderr, "the stand-in vendor library finds no driver\n");
        abort();
    }
    const cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
    char version[256] = "";
    table->clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version, version, NULL);
    memcpy(&driver, table,
           strcmp(version, "OpenCL 3") < 0 ? offsetof(cl_icd_dispatch, clGetDeviceIDsFromD3D11KHR)
                                           : sizeof driver);
    driver.clGetPlatformIDs = list;
}

/* OpenCL passes only integers and pointers, so 16 words carry the arguments of any call. */
typedef uintptr_t word;
#define PARAMETERS                                                                                 \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l, word m, word n, word o, word p
typedef word (*any_call)(PARAMETERS);

#define EXPORT(name)                                                                               \
    word export_##name(PARAMETERS) __asm__(#name);                                                 \
    word export_##name(PARAMETERS)                                                                 \
    {                                                                                              \
        pthread_once(&loaded, load);                                                               \
        return ((any_call)(void (*)(void))driver.name)(a, b, c, d, e, f, g, h, i, j, k, l, m, n,   \
                                                       o, p);                                      \
    }

static pthread_once_t loaded = PTHREAD_ONCE_INIT;

/* clang-format off */
EXPORT(clBuildProgram) EXPORT(clCloneKernel) EXPORT(clCompileProgram) EXPORT(clCreateBuffer)
EXPORT(clCreateBufferWithProperties) EXPORT(clCreateCommandQueue)
EXPORT(clCreateCommandQueueWithProperties) EXPORT(clCreateContext) EXPORT(clCreateContextFromType)
EXPORT(clCreateFromGLBuffer) EXPORT(clCreateFromGLTexture) EXPORT(clCreateImage)
EXPORT(clCreateImage2D) EXPORT(clCreateImage3D) EXPORT(clCreateImageWithProperties)
EXPORT(clCreateKernel) EXPORT(clCreateProgramWithBinary) EXPORT(clCreateProgramWithSource)
EXPORT(clCreateSubBuffer) EXPORT(clCreateUserEvent) EXPORT(clEnqueueCopyBuffer)
EXPORT(clEnqueueCopyBufferRect) EXPORT(clEnqueueCopyBufferToImage) EXPORT(clEnqueueCopyImage)
EXPORT(clEnqueueCopyImageToBuffer) EXPORT(clEnqueueFillBuffer) EXPORT(clEnqueueFillImage)
EXPORT(clEnqueueMapBuffer) EXPORT(clEnqueueMapImage) EXPORT(clEnqueueMigrateMemObjects)
EXPORT(clEnqueueNDRangeKernel) EXPORT(clEnqueueNativeKernel) EXPORT(clEnqueueReadBuffer)
EXPORT(clEnqueueReadBufferRect) EXPORT(clEnqueueReadImage) EXPORT(clEnqueueSVMMap)
EXPORT(clEnqueueSVMMemFill) EXPORT(clEnqueueSVMMemcpy) EXPORT(clEnqueueSVMMigrateMem)
EXPORT(clEnqueueSVMUnmap) EXPORT(clEnqueueTask) EXPORT(clEnqueueUnmapMemObject)
EXPORT(clEnqueueWriteBuffer) EXPORT(clEnqueueWriteBufferRect) EXPORT(clEnqueueWriteImage)
EXPORT(clFinish) EXPORT(clFlush) EXPORT(clGetCommandQueueInfo) EXPORT(clGetContextInfo)
EXPORT(clGetDeviceIDs) EXPORT(clGetDeviceInfo) EXPORT(clGetEventInfo)
EXPORT(clGetEventProfilingInfo) EXPORT(clGetExtensionFunctionAddressForPlatform)
EXPORT(clGetImageInfo) EXPORT(clGetKernelInfo) EXPORT(clGetMemObjectInfo) EXPORT(clGetPlatformIDs)
EXPORT(clGetPlatformInfo) EXPORT(clGetProgramBuildInfo) EXPORT(clGetProgramInfo)
EXPORT(clLinkProgram) EXPORT(clReleaseCommandQueue) EXPORT(clReleaseContext) EXPORT(clReleaseEvent)
EXPORT(clReleaseKernel) EXPORT(clReleaseMemObject) EXPORT(clReleaseProgram)
EXPORT(clRetainCommandQueue) EXPORT(clRetainEvent) EXPORT(clRetainKernel) EXPORT(clRetainMemObject)
EXPORT(clSVMAlloc) EXPORT(clSVMFree) EXPORT(clSetKernelArg) EXPORT(clSetKernelArgSVMPointer)
EXPORT(clSetUserEventStatus) EXPORT(clWaitForEvents)
    /* clang-format on */
