/* The bytes of a kernel's buffer arguments. OpenCL cannot be asked what an argument is, and a
 * scalar must never be taken for a handle, so the module keeps the set of memory objects. */
#include "backends/opencl/record/module.h"
#include "backends/opencl/record/objects.h"

#include <string.h>

static void remember(record_object_type type, const void *address, uint64_t bytes)
{
    record_objects_lock();
    record_object_add(type, address, bytes);
    record_objects_unlock();
}

static cl_mem remember_memory(const cl_icd_dispatch *driver, cl_mem memory)
{
    size_t bytes = 0;
    if (memory && !driver->clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL))
        remember(RECORD_OBJECT_MEMORY, memory, bytes);
    return memory;
}

#define MAKE(slot, ...) remember_memory(driver, driver->slot(__VA_ARGS__, error))

XT_WRAP_MAKER(cl_mem, clCreateBuffer,
              (cl_context context, cl_mem_flags flags, size_t size, void *host),
              (context, flags, size, host))
{
    return MAKE(clCreateBuffer, context, flags, size, host);
}

XT_WRAP_MAKER(cl_mem, clCreateBufferWithProperties,
              (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
               size_t size, void *host),
              (context, properties, flags, size, host))
{
    return MAKE(clCreateBufferWithProperties, context, properties, flags, size, host);
}

XT_WRAP_MAKER(cl_mem, clCreateSubBuffer,
              (cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type, const void *part),
              (buffer, flags, type, part))
{
    return MAKE(clCreateSubBuffer, buffer, flags, type, part);
}

XT_WRAP_MAKER(cl_mem, clCreateImage,
              (cl_context context, cl_mem_flags flags, const cl_image_format *format,
               const cl_image_desc *description, void *host),
              (context, flags, format, description, host))
{
    return MAKE(clCreateImage, context, flags, format, description, host);
}

XT_WRAP_MAKER(cl_mem, clCreateImageWithProperties,
              (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
               const cl_image_format *format, const cl_image_desc *description, void *host),
              (context, properties, flags, format, description, host))
{
    return MAKE(clCreateImageWithProperties, context, properties, flags, format, description, host);
}

XT_WRAP_MAKER(cl_mem, clCreateImage2D,
              (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
               size_t height, size_t row, void *host),
              (context, flags, format, width, height, row, host))
{
    return MAKE(clCreateImage2D, context, flags, format, width, height, row, host);
}

XT_WRAP_MAKER(cl_mem, clCreateImage3D,
              (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
               size_t height, size_t depth, size_t row, size_t slice, void *host),
              (context, flags, format, width, height, depth, row, slice, host))
{
    return MAKE(clCreateImage3D, context, flags, format, width, height, depth, row, slice, host);
}

XT_WRAP_MAKER(cl_mem, clCreateFromGLBuffer,
              (cl_context context, cl_mem_flags flags, cl_GLuint buffer), (context, flags, buffer))
{
    return MAKE(clCreateFromGLBuffer, context, flags, buffer);
}

XT_WRAP_MAKER(cl_mem, clCreateFromGLTexture,
              (cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,
               cl_GLuint texture),
              (context, flags, target, level, texture))
{
    return MAKE(clCreateFromGLTexture, context, flags, target, level, texture);
}

XT_WRAP(clRetainMemObject, (cl_mem memory), (memory))
{
    record_object_retain(RECORD_OBJECT_MEMORY, memory);
    return driver->clRetainMemObject(memory);
}

XT_WRAP(clReleaseMemObject, (cl_mem memory), (memory))
{
    record_object_release(RECORD_OBJECT_MEMORY, memory);
    return driver->clReleaseMemObject(memory);
}

XT_WRAPPER(void *, return, return NULL, false, context, clSVMAlloc,
           (cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment),
           (context, flags, size, alignment))
{
    void *address = driver->clSVMAlloc(context, flags, size, alignment);
    if (address)
        remember(RECORD_OBJECT_SVM, address, size);
    return address;
}

XT_WRAPPER(void, , return, false, context, clSVMFree, (cl_context context, void *address),
           (context, address))
{
    record_object_release(RECORD_OBJECT_SVM, address);
    driver->clSVMFree(context, address);
}

void record_bind_argument(cl_kernel kernel, cl_uint index, uint64_t bytes)
{
    record_objects_lock();
    record_object *bound = record_object_obtain(RECORD_OBJECT_KERNEL, kernel);
    if (bound && record_object_reserve(bound, (size_t)index + 1))
        bound->values[index] = bytes + 1;
    record_objects_unlock();
}

/* From `address` to the end of its object. */
static uint64_t bytes_at(record_object_type type, const void *address)
{
    if (!address)
        return 0;
    record_objects_lock();
    const record_object *memory = record_object_find(type, address);
    uint64_t bytes = memory ? memory->bytes - ((uintptr_t)address - memory->address) : 0;
    record_objects_unlock();
    return bytes;
}

XT_WRAP(clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value),
        (kernel, index, size, value))
{
    cl_int result = driver->clSetKernelArg(kernel, index, size, value);
    if (result != CL_SUCCESS)
        return result;
    const void *handle = NULL;
    if (value && size == sizeof(cl_mem))
        memcpy(&handle, value, sizeof handle);
    record_bind_argument(kernel, index, bytes_at(RECORD_OBJECT_MEMORY, handle));
    return result;
}

XT_WRAP(clSetKernelArgSVMPointer, (cl_kernel kernel, cl_uint index, const void *address),
        (kernel, index, address))
{
    cl_int result = driver->clSetKernelArgSVMPointer(kernel, index, address);
    if (result != CL_SUCCESS)
        return result;
    uint64_t bytes = bytes_at(RECORD_OBJECT_SVM, address);
    record_bind_argument(kernel, index,
                         bytes ? bytes : record_unified_bytes(driver, kernel, address));
    return result;
}

XT_WRAP_MAKER(cl_kernel, clCloneKernel, (cl_kernel kernel), (kernel))
{
    cl_kernel clone = driver->clCloneKernel(kernel, error);
    record_objects_lock();
    const record_object *from = clone ? record_object_find(RECORD_OBJECT_KERNEL, kernel) : NULL;
    record_object *to = from ? record_object_add(RECORD_OBJECT_KERNEL, clone, 0) : NULL;
    if (to && from->values && record_object_reserve(to, from->value_count))
        memcpy(to->values, from->values, from->value_count * sizeof *from->values);
    record_objects_unlock();
    return clone;
}

XT_WRAP(clRetainKernel, (cl_kernel kernel), (kernel))
{
    record_object_retain(RECORD_OBJECT_KERNEL, kernel);
    return driver->clRetainKernel(kernel);
}

XT_WRAP(clReleaseKernel, (cl_kernel kernel), (kernel))
{
    record_object_release(RECORD_OBJECT_KERNEL, kernel);
    return driver->clReleaseKernel(kernel);
}

const xt_wrapper *const record_argument_wrappers[] = {&wrap_clCreateBuffer,
                                                      &wrap_clCreateBufferWithProperties,
                                                      &wrap_clCreateSubBuffer,
                                                      &wrap_clCreateImage,
                                                      &wrap_clCreateImageWithProperties,
                                                      &wrap_clCreateImage2D,
                                                      &wrap_clCreateImage3D,
                                                      &wrap_clCreateFromGLBuffer,
                                                      &wrap_clCreateFromGLTexture,
                                                      &wrap_clRetainMemObject,
                                                      &wrap_clReleaseMemObject,
                                                      &wrap_clSVMAlloc,
                                                      &wrap_clSVMFree,
                                                      &wrap_clSetKernelArg,
                                                      &wrap_clSetKernelArgSVMPointer,
                                                      &wrap_clCloneKernel,
                                                      &wrap_clRetainKernel,
                                                      &wrap_clReleaseKernel,
                                                      NULL};
