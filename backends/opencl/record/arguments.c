/* The bytes of a kernel's buffer arguments. OpenCL cannot be asked what an argument is, and a
 * scalar must never be taken for a handle, so the module keeps the set of memory objects. */
#include "libprofiler/base/saturate.h"
#include "backends/opencl/record/module.h"
#include "backends/opencl/record/objects.h"

#include <string.h>

static void remember(record_object_type type, const void *address, uint64_t bytes)
{
    record_objects_lock();
    record_object_add(type, address, bytes);
    record_objects_unlock();
}

static cl_mem remember_memory(cl_mem memory)
{
    size_t bytes = 0;
    if (memory && !xt_dispatch_originals(memory)->clGetMemObjectInfo(memory, CL_MEM_SIZE,
                                                                     sizeof bytes, &bytes, NULL))
        remember(RECORD_OBJECT_MEMORY, memory, bytes);
    return memory;
}

#define MAKE(slot, parent, ...)                                                                    \
    remember_memory(xt_dispatch_originals(parent)->slot(parent, __VA_ARGS__, error))

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *error)
{
    return MAKE(clCreateBuffer, context, flags, size, host);
}

static cl_mem create_buffer_with(cl_context context, const cl_mem_properties *properties,
                                 cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    return MAKE(clCreateBufferWithProperties, context, properties, flags, size, host);
}

static cl_mem create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *part, cl_int *error)
{
    return MAKE(clCreateSubBuffer, buffer, flags, type, part);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *description, void *host, cl_int *error)
{
    return MAKE(clCreateImage, context, flags, format, description, host);
}

static cl_mem create_image_with(cl_context context, const cl_mem_properties *properties,
                                cl_mem_flags flags, const cl_image_format *format,
                                const cl_image_desc *description, void *host, cl_int *error)
{
    return MAKE(clCreateImageWithProperties, context, properties, flags, format, description, host);
}

static cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t row, void *host, cl_int *error)
{
    return MAKE(clCreateImage2D, context, flags, format, width, height, row, host);
}

static cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t depth, size_t row, size_t slice,
                              void *host, cl_int *error)
{
    return MAKE(clCreateImage3D, context, flags, format, width, height, depth, row, slice, host);
}

static cl_mem share_gl_buffer(cl_context context, cl_mem_flags flags, cl_GLuint buffer,
                              cl_int *error)
{
    return MAKE(clCreateFromGLBuffer, context, flags, buffer);
}

static cl_mem share_gl_texture(cl_context context, cl_mem_flags flags, cl_GLenum target,
                               cl_GLint level, cl_GLuint texture, cl_int *error)
{
    return MAKE(clCreateFromGLTexture, context, flags, target, level, texture);
}

static cl_int retain_memory(cl_mem memory)
{
    record_object_retain(RECORD_OBJECT_MEMORY, memory);
    return xt_dispatch_originals(memory)->clRetainMemObject(memory);
}

static cl_int release_memory(cl_mem memory)
{
    record_object_release(RECORD_OBJECT_MEMORY, memory);
    return xt_dispatch_originals(memory)->clReleaseMemObject(memory);
}

static void *allocate_svm(cl_context context, cl_svm_mem_flags flags, size_t size,
                          cl_uint alignment)
{
    void *address = xt_dispatch_originals(context)->clSVMAlloc(context, flags, size, alignment);
    if (address)
        remember(RECORD_OBJECT_SVM, address, size);
    return address;
}

static void free_svm(cl_context context, void *address)
{
    record_object_release(RECORD_OBJECT_SVM, address);
    xt_dispatch_originals(context)->clSVMFree(context, address);
}

static void bind(cl_kernel kernel, cl_uint index, record_object_type type, const void *address)
{
    record_objects_lock();
    const record_object *memory = address ? record_object_find(type, address) : NULL;
    record_object *bound = record_object_obtain(RECORD_OBJECT_KERNEL, kernel);
    if (bound && record_object_reserve(bound, (size_t)index + 1))
        bound->values[index] = memory ? memory->bytes - ((uintptr_t)address - memory->address) : 0;
    record_objects_unlock();
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    cl_int result = xt_dispatch_originals(kernel)->clSetKernelArg(kernel, index, size, value);
    if (result != CL_SUCCESS)
        return result;
    const void *handle = NULL;
    if (value && size == sizeof(cl_mem))
        memcpy(&handle, value, sizeof handle);
    bind(kernel, index, RECORD_OBJECT_MEMORY, handle);
    return result;
}

static cl_int set_svm_argument(cl_kernel kernel, cl_uint index, const void *address)
{
    cl_int result = xt_dispatch_originals(kernel)->clSetKernelArgSVMPointer(kernel, index, address);
    if (result == CL_SUCCESS)
        bind(kernel, index, RECORD_OBJECT_SVM, address);
    return result;
}

static cl_kernel clone_kernel(cl_kernel kernel, cl_int *error)
{
    cl_kernel clone = xt_dispatch_originals(kernel)->clCloneKernel(kernel, error);
    record_objects_lock();
    const record_object *from = clone ? record_object_find(RECORD_OBJECT_KERNEL, kernel) : NULL;
    record_object *to = from ? record_object_add(RECORD_OBJECT_KERNEL, clone, 0) : NULL;
    if (to && from->values && record_object_reserve(to, from->value_count))
        memcpy(to->values, from->values, from->value_count * sizeof *from->values);
    record_objects_unlock();
    return clone;
}

static cl_int retain_kernel(cl_kernel kernel)
{
    record_object_retain(RECORD_OBJECT_KERNEL, kernel);
    return xt_dispatch_originals(kernel)->clRetainKernel(kernel);
}

static cl_int release_kernel(cl_kernel kernel)
{
    record_object_release(RECORD_OBJECT_KERNEL, kernel);
    return xt_dispatch_originals(kernel)->clReleaseKernel(kernel);
}

const xt_patch record_argument_patches[] = {
    XT_PATCH(clCreateBuffer, create_buffer),
    XT_PATCH(clCreateBufferWithProperties, create_buffer_with),
    XT_PATCH(clCreateSubBuffer, create_sub_buffer),
    XT_PATCH(clCreateImage, create_image),
    XT_PATCH(clCreateImageWithProperties, create_image_with),
    XT_PATCH(clCreateImage2D, create_image_2d),
    XT_PATCH(clCreateImage3D, create_image_3d),
    XT_PATCH(clCreateFromGLBuffer, share_gl_buffer),
    XT_PATCH(clCreateFromGLTexture, share_gl_texture),
    XT_PATCH(clRetainMemObject, retain_memory),
    XT_PATCH(clReleaseMemObject, release_memory),
    XT_PATCH(clSVMAlloc, allocate_svm),
    XT_PATCH(clSVMFree, free_svm),
    XT_PATCH(clSetKernelArg, set_argument),
    XT_PATCH(clSetKernelArgSVMPointer, set_svm_argument),
    XT_PATCH(clCloneKernel, clone_kernel),
    XT_PATCH(clRetainKernel, retain_kernel),
    XT_PATCH(clReleaseKernel, release_kernel),
    {0},
};

uint64_t record_argument_bytes(cl_kernel kernel)
{
    uint64_t bytes = 0;
    record_objects_lock();
    const record_object *bound = record_object_find(RECORD_OBJECT_KERNEL, kernel);
    for (size_t i = 0; bound && i < bound->value_count; i++)
        bytes = xt_add_count(bytes, bound->values[i]);
    record_objects_unlock();
    return bytes;
}
