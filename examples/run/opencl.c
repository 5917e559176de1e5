/* An OpenCL device: CLBlast and the kernels of kernels.cl. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS /* so that OpenCL 1.2 devices work too */

#include "device.h"
#include "errors.h"
#include "kernels_source.h"

#include <exectime/opencl.h>

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One local size for everything, since some drivers compile a kernel again for each. */
enum { LOCAL_SIZE = 64, MAX_LISTED = 32 };

static const struct {
    const char *name;
    size_t parameter_size;
} own_kernels[KERNEL_PRODUCT] = {
    [KERNEL_ADD] = {"add", sizeof(struct broadcast)},
    [KERNEL_CLIP] = {"clip", sizeof(struct bounds)},
    [KERNEL_COPY] = {"copy", sizeof(struct rows)},
    [KERNEL_MEAN] = {"mean", sizeof(struct reduction)},
    [KERNEL_SOFTMAX] = {"softmax", sizeof(struct reduction)},
    [KERNEL_UNFOLD] = {"unfold", sizeof(struct window)},
    [KERNEL_DEPTHWISE] = {"depthwise", sizeof(struct window)},
    [KERNEL_MAX_POOL] = {"max_pool", sizeof(struct window)},
    [KERNEL_AVERAGE_POOL] = {"average_pool", sizeof(struct window)},
};

struct opencl {
    struct device device;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    cl_command_queue copy_queue;
    cl_event gate; /* what the queue is held behind, or NULL */
    cl_program program;
    cl_kernel kernels[KERNEL_PRODUCT];
    void *workspace; /* or CLBlast would allocate one in every large product */
    size_t workspace_size;
};

static exectime_status *check(const char *action, cl_int error)
{
    return error ? FAIL(UNSUPPORTED, "OpenCL error %d while %s", error, action) : NULL;
}

static exectime_status *allocate(struct device *device, size_t size, void **buffer)
{
    cl_int error;
    *buffer =
        clCreateBuffer(((struct opencl *)device)->context, CL_MEM_READ_WRITE, size, NULL, &error);
    return check("allocating a buffer", error);
}

static void release(void *buffer)
{
    if (buffer)
        clReleaseMemObject(buffer);
}

/* The arguments of CLBlast's Sgemm for one of a kernel's products. */
struct gemm {
    CLBlastTranspose a_form, b_form;
    size_t m, n, k, a_at, a_width, b_at, b_width, out_at;
};

static struct gemm gemm_of(const struct product *p, int number)
{
    size_t m = (size_t)p->m, n = (size_t)p->n, k = (size_t)p->k, i = (size_t)number;
    return (struct gemm){.a_form = p->transpose_a ? CLBlastTransposeYes : CLBlastTransposeNo,
                         .b_form = p->transpose_b ? CLBlastTransposeYes : CLBlastTransposeNo,
                         .m = m,
                         .n = n,
                         .k = k,
                         .a_at = i % (size_t)p->groups * m * k,
                         .a_width = p->transpose_a ? m : k,
                         .b_at = i * k * n,
                         .b_width = p->transpose_b ? k : n,
                         .out_at = i * m * n};
}

static exectime_status *reserve(struct device *device, const struct kernel *kernel)
{
    struct opencl *opencl = (struct opencl *)device;
    for (int i = 0; kernel->kind == KERNEL_PRODUCT && i < kernel->count; i++) {
        struct gemm g = gemm_of(&kernel->parameters.product, i);
        size_t size;
        TRY(check("sizing CLBlast's workspace",
                  CLBlastSGemmTempBufferSize(CLBlastLayoutRowMajor, g.a_form, g.b_form, g.m, g.n,
                                             g.k, g.a_at, g.a_width, g.b_at, g.b_width, g.out_at,
                                             g.n, &opencl->queue, &size)));
        if (size > opencl->workspace_size) {
            release(opencl->workspace);
            TRY(allocate(device, opencl->workspace_size = size, &opencl->workspace));
        }
    }
    return NULL;
}

static exectime_status *multiply(struct opencl *opencl, const struct kernel *kernel,
                                 void *const buffers[OPERAND_COUNT])
{
    const struct product *p = &kernel->parameters.product;
    for (int i = 0; i < kernel->count; i++) {
        struct gemm g = gemm_of(p, i);
        TRY(check("running CLBlast's Sgemm",
                  CLBlastSgemmWithTempBuffer(
                      CLBlastLayoutRowMajor, g.a_form, g.b_form, g.m, g.n, g.k, p->alpha,
                      buffers[A], g.a_at, g.a_width, buffers[B], g.b_at, g.b_width, p->beta,
                      buffers[OUT], g.out_at, g.n, &opencl->queue, NULL, opencl->workspace)));
    }
    return NULL;
}

static exectime_status *launch(struct device *device, const struct kernel *kernel,
                               void *const buffers[OPERAND_COUNT])
{
    struct opencl *opencl = (struct opencl *)device;
    if (kernel->kind == KERNEL_PRODUCT)
        return multiply(opencl, kernel, buffers);

    const char *action = "setting a kernel's arguments";
    cl_kernel compiled = opencl->kernels[kernel->kind];
    for (cl_uint i = 0; i < OPERAND_COUNT; i++)
        TRY(check(action, clSetKernelArg(compiled, i, sizeof(cl_mem), &buffers[i])));
    TRY(check(action, clSetKernelArg(compiled, OPERAND_COUNT, sizeof(int), &kernel->count)));
    TRY(check(action,
              clSetKernelArg(compiled, OPERAND_COUNT + 1, own_kernels[kernel->kind].parameter_size,
                             &kernel->parameters)));
    size_t local = LOCAL_SIZE, global = ((size_t)kernel->count + local - 1) / local * local;
    return check("launching a kernel", clEnqueueNDRangeKernel(opencl->queue, compiled, 1, NULL,
                                                              &global, &local, 0, NULL, NULL));
}

static exectime_status *hold(struct device *device)
{
    struct opencl *opencl = (struct opencl *)device;
    if (opencl->gate)
        return NULL;
    cl_int error;
    opencl->gate = clCreateUserEvent(opencl->context, &error);
    return check("holding the queue",
                 error ? error
                       : clEnqueueBarrierWithWaitList(opencl->queue, 1, &opencl->gate, NULL));
}

static exectime_status *finish(struct device *device)
{
    struct opencl *opencl = (struct opencl *)device;
    if (opencl->gate) {
        TRY(check("releasing the queue", clSetUserEventStatus(opencl->gate, CL_COMPLETE)));
        clReleaseEvent(opencl->gate);
        opencl->gate = NULL;
    }
    return check("waiting for kernels", clFinish(opencl->queue));
}

static exectime_status *upload(struct device *device, void *buffer, const void *host, size_t size)
{
    /* A blocking write only promises that the host's memory is free again. */
    cl_command_queue queue = ((struct opencl *)device)->copy_queue;
    cl_int error = clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size, host, 0, NULL, NULL);
    return check("copying to the device", error ? error : clFinish(queue));
}

static exectime_status *download(struct device *device, void *buffer, void *host, size_t size)
{
    cl_command_queue queue = ((struct opencl *)device)->copy_queue;
    return check("copying from the device",
                 clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, host, 0, NULL, NULL));
}

static void close_opencl(struct device *device)
{
    struct opencl *opencl = (struct opencl *)device;
    exectime_backend_free(device->backend);
    if (opencl->queue) {
        clFinish(opencl->queue);
        clReleaseCommandQueue(opencl->queue);
    }
    if (opencl->copy_queue)
        clReleaseCommandQueue(opencl->copy_queue);
    CLBlastClearCache();
    release(opencl->workspace);
    for (int i = 0; i < KERNEL_PRODUCT && opencl->kernels[i]; i++)
        clReleaseKernel(opencl->kernels[i]);
    if (opencl->program)
        clReleaseProgram(opencl->program);
    if (opencl->context)
        clReleaseContext(opencl->context);
    free(opencl);
}

static cl_uint list_devices(cl_device_id devices[MAX_LISTED])
{
    cl_platform_id platforms[MAX_LISTED];
    cl_uint platform_count, count = 0, found;
    if (clGetPlatformIDs(MAX_LISTED, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (cl_uint i = 0; i < platform_count && i < MAX_LISTED && count < MAX_LISTED; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_LISTED - count, &devices[count],
                           &found) == CL_SUCCESS)
            count += found;
    return count < MAX_LISTED ? count : MAX_LISTED;
}

static exectime_status *choose_device(const char *wanted, cl_device_id *chosen)
{
    cl_device_id devices[MAX_LISTED];
    cl_uint count = list_devices(devices);
    if (count == 0)
        return FAIL(UNSUPPORTED, "no OpenCL device was found: install a driver (pocl-opencl-icd "
                                 "runs on any processor), or pass --backends cpu");
    char names[2048] = "";
    for (cl_uint i = 0; i < count; i++) {
        char name[512];
        cl_device_type type;
        *chosen = devices[i];
        TRY(check("listing devices",
                  clGetDeviceInfo(*chosen, CL_DEVICE_NAME, sizeof name, name, NULL)));
        TRY(check("listing devices",
                  clGetDeviceInfo(*chosen, CL_DEVICE_TYPE, sizeof type, &type, NULL)));
        if (wanted ? strcasestr(name, wanted) != NULL : (type & CL_DEVICE_TYPE_GPU) != 0)
            return NULL;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", name);
    }
    *chosen = devices[0];
    return wanted ? FAIL(ARGUMENT, "no OpenCL device has '%s' in its name; there are: %s", wanted,
                         names)
                  : NULL;
}

static exectime_status *build_kernels(struct opencl *opencl)
{
    const char *source = KERNELS_SOURCE;
    cl_int error;
    opencl->program = clCreateProgramWithSource(opencl->context, 1, &source, NULL, &error);
    TRY(check("loading kernels", error));
    if (clBuildProgram(opencl->program, 1, &opencl->id, "", NULL, NULL) != CL_SUCCESS) {
        char log[16384] = "";
        clGetProgramBuildInfo(opencl->program, opencl->id, CL_PROGRAM_BUILD_LOG, sizeof log, log,
                              NULL);
        return FAIL(UNSUPPORTED, "the OpenCL kernels do not compile: %s", log);
    }
    for (int i = 0; i < KERNEL_PRODUCT; i++) {
        opencl->kernels[i] = clCreateKernel(opencl->program, own_kernels[i].name, &error);
        TRY(check("making a kernel", error));
    }
    return NULL;
}

exectime_status *opencl_open(const char *name, struct device **device)
{
    struct opencl *opencl = calloc(1, sizeof *opencl);
    if (!(*device = (struct device *)opencl))
        return NO_MEMORY();
    **device = (struct device){.allocate = allocate,
                               .release = release,
                               .reserve = reserve,
                               .launch = launch,
                               .hold = hold,
                               .finish = finish,
                               .upload = upload,
                               .download = download,
                               .close = close_opencl};
    TRY(choose_device(name, &opencl->id));
    cl_int error;
    opencl->context = clCreateContext(NULL, 1, &opencl->id, NULL, NULL, &error);
    TRY(check("making a context", error));
    opencl->copy_queue = clCreateCommandQueue(opencl->context, opencl->id, 0, &error);
    TRY(check("making a queue", error));

    /* All that profiling asks of OpenCL code: a queue with this flag, and a backend made on it. */
    opencl->queue =
        clCreateCommandQueue(opencl->context, opencl->id, CL_QUEUE_PROFILING_ENABLE, &error);
    TRY(check("making a queue", error));
    TRY(exectime_opencl_backend_new("opencl", opencl->queue, &opencl->device.backend));

    return build_kernels(opencl);
}
