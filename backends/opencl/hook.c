#include "backends/opencl/hook.h"

#include "backends/opencl/event.h"
#include "libprofiler/base/clock.h"

#include <stdatomic.h>

static _Atomic(const xt_listener *) the_listener;

/* A driver may build one enqueue on another, and a call may pass two hooks: it is one command. */
static _Thread_local bool in_driver;

typedef struct call {
    const cl_icd_dispatch *driver;
    const xt_listener *listener;
    xt_interest interest;
    cl_event *event; /* what the driver is given */
    cl_event own_event;
    int64_t before_ns;
} call;

static inline void begin_call(call *made, const cl_icd_dispatch *driver, cl_event *event)
{
    made->driver = driver;
    made->listener = atomic_load_explicit(&the_listener, memory_order_relaxed);
    made->interest = in_driver ? XT_INTEREST_NONE : made->listener->interest();
    made->event = event;
    if (!made->interest)
        return;
    in_driver = true;
    made->own_event = NULL;
    if (!event)
        made->event = &made->own_event;
    made->before_ns = made->interest == XT_INTEREST_TIMELINE ? xt_now_ns() : 0;
}

static void end_call(const call *made, cl_int result, xt_enqueued *command)
{
    in_driver = false;
    /* After a failure, the caller's event pointer holds whatever it held before. */
    if (result != CL_SUCCESS || !*made->event)
        return;
    command->launch.event = (xt_event){&xt_opencl_events, made->driver, *made->event};
    command->launch.shared = made->event != &made->own_event;
    command->launch.before_ns = made->before_ns;
    command->launch.after_ns = made->interest == XT_INTEREST_TIMELINE ? xt_now_ns() : 0;
    made->listener->enqueued(command);
}

#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define RECTANGLE_PARAMETERS                                                                       \
    const size_t *origin, const size_t *other_origin, const size_t *region, size_t row,            \
        size_t slice, size_t other_row, size_t other_slice
#define RECTANGLE origin, other_origin, region, row, slice, other_row, other_slice

/* (the function, (its own parameters), (their names), the fields that describe the command) */
#define ENQUEUE(name, parameters, arguments, ...)                                                  \
    XT_WRAP(name, (cl_command_queue queue, XT_SPREAD parameters, EVENT_PARAMETERS),                \
            (queue, XT_SPREAD arguments, wait_count, wait_list, event))                            \
    {                                                                                              \
        call made;                                                                                 \
        begin_call(&made, driver, event);                                                          \
        cl_int result =                                                                            \
            driver->name(queue, XT_SPREAD arguments, wait_count, wait_list, made.event);           \
        if (made.interest)                                                                         \
            end_call(&made, result,                                                                \
                     &(xt_enqueued){.launch.call = #name, .launch.queue = queue, __VA_ARGS__});    \
        return result;                                                                             \
    }

/* The same for the two that return a pointer. */
#define ENQUEUE_MAP(name, parameters, arguments, ...)                                              \
    XT_WRAP_MAKER(void *, name, (cl_command_queue queue, XT_SPREAD parameters, EVENT_PARAMETERS),  \
                  (queue, XT_SPREAD arguments, wait_count, wait_list, event))                      \
    {                                                                                              \
        call made;                                                                                 \
        begin_call(&made, driver, event);                                                          \
        cl_int result = CL_SUCCESS;                                                                \
        void *mapped =                                                                             \
            driver->name(queue, XT_SPREAD arguments, wait_count, wait_list, made.event, &result);  \
        if (made.interest)                                                                         \
            end_call(&made, result,                                                                \
                     &(xt_enqueued){.launch.call = #name,                                          \
                                    .launch.queue = queue,                                         \
                                    .kind = XT_COMMAND_MAP,                                        \
                                    .blocking = blocking,                                          \
                                    .pointer = mapped,                                             \
                                    .map_flags = flags,                                            \
                                    __VA_ARGS__});                                                 \
        if (error)                                                                                 \
            *error = result;                                                                       \
        return mapped;                                                                             \
    }

ENQUEUE(clEnqueueNDRangeKernel,
        (cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
         const size_t *local),
        (kernel, dimensions, offset, global, local), .kind = XT_COMMAND_KERNEL,
        .launch.kernel = kernel, .dimensions = dimensions, .global_size = global,
        .local_size = local)

ENQUEUE(clEnqueueTask, (cl_kernel kernel), (kernel), .kind = XT_COMMAND_KERNEL,
        .launch.kernel = kernel)

ENQUEUE(clEnqueueNativeKernel,
        (void(CL_CALLBACK * function)(void *), void *arguments, size_t size, cl_uint count,
         const cl_mem *buffers, const void **places),
        (function, arguments, size, count, buffers, places), .kind = XT_COMMAND_OTHER)

ENQUEUE(clEnqueueReadBuffer,
        (cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *host),
        (buffer, blocking, offset, size, host), .kind = XT_COMMAND_READ, .bytes = size,
        .blocking = blocking)

ENQUEUE(clEnqueueWriteBuffer,
        (cl_mem buffer, cl_bool blocking, size_t offset, size_t size, const void *host),
        (buffer, blocking, offset, size, host), .kind = XT_COMMAND_WRITE, .bytes = size,
        .blocking = blocking)

ENQUEUE(clEnqueueCopyBuffer,
        (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size),
        (from, to, from_offset, to_offset, size), .kind = XT_COMMAND_COPY, .bytes = size)

ENQUEUE(clEnqueueFillBuffer,
        (cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset, size_t size),
        (buffer, pattern, pattern_size, offset, size), .kind = XT_COMMAND_OTHER, .bytes = size)

ENQUEUE(clEnqueueReadBufferRect,
        (cl_mem buffer, cl_bool blocking, RECTANGLE_PARAMETERS, void *host),
        (buffer, blocking, RECTANGLE, host), .kind = XT_COMMAND_READ, .region = region,
        .blocking = blocking)

ENQUEUE(clEnqueueWriteBufferRect,
        (cl_mem buffer, cl_bool blocking, RECTANGLE_PARAMETERS, const void *host),
        (buffer, blocking, RECTANGLE, host), .kind = XT_COMMAND_WRITE, .region = region,
        .blocking = blocking)

ENQUEUE(clEnqueueCopyBufferRect, (cl_mem from, cl_mem to, RECTANGLE_PARAMETERS),
        (from, to, RECTANGLE), .kind = XT_COMMAND_COPY, .region = region)

ENQUEUE(clEnqueueReadImage,
        (cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region, size_t row,
         size_t slice, void *host),
        (image, blocking, origin, region, row, slice, host), .kind = XT_COMMAND_READ,
        .region = region, .image = image, .blocking = blocking)

ENQUEUE(clEnqueueWriteImage,
        (cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region, size_t row,
         size_t slice, const void *host),
        (image, blocking, origin, region, row, slice, host), .kind = XT_COMMAND_WRITE,
        .region = region, .image = image, .blocking = blocking)

ENQUEUE(clEnqueueCopyImage,
        (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin,
         const size_t *region),
        (from, to, from_origin, to_origin, region), .kind = XT_COMMAND_COPY, .region = region,
        .image = from)

ENQUEUE(clEnqueueCopyImageToBuffer,
        (cl_mem from, cl_mem to, const size_t *origin, const size_t *region, size_t offset),
        (from, to, origin, region, offset), .kind = XT_COMMAND_COPY, .region = region,
        .image = from)

ENQUEUE(clEnqueueCopyBufferToImage,
        (cl_mem from, cl_mem to, size_t offset, const size_t *origin, const size_t *region),
        (from, to, offset, origin, region), .kind = XT_COMMAND_COPY, .region = region, .image = to)

ENQUEUE(clEnqueueFillImage,
        (cl_mem image, const void *color, const size_t *origin, const size_t *region),
        (image, color, origin, region), .kind = XT_COMMAND_OTHER, .region = region, .image = image)

ENQUEUE(clEnqueueUnmapMemObject, (cl_mem memory, void *mapped), (memory, mapped),
        .kind = XT_COMMAND_UNMAP, .pointer = mapped)

ENQUEUE(clEnqueueMigrateMemObjects,
        (cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags),
        (count, objects, flags), .kind = XT_COMMAND_OTHER)

ENQUEUE(clEnqueueSVMMemcpy, (cl_bool blocking, void *to, const void *from, size_t size),
        (blocking, to, from, size), .kind = XT_COMMAND_SVM_COPY, .bytes = size, .pointer = to,
        .source = from, .blocking = blocking)

ENQUEUE(clEnqueueSVMMemFill, (void *to, const void *pattern, size_t pattern_size, size_t size),
        (to, pattern, pattern_size, size), .kind = XT_COMMAND_OTHER, .bytes = size)

ENQUEUE(clEnqueueSVMMap, (cl_bool blocking, cl_map_flags flags, void *mapped, size_t size),
        (blocking, flags, mapped, size), .kind = XT_COMMAND_MAP, .bytes = size, .pointer = mapped,
        .map_flags = flags, .blocking = blocking)

ENQUEUE(clEnqueueSVMUnmap, (void *mapped), (mapped), .kind = XT_COMMAND_UNMAP, .pointer = mapped)

ENQUEUE(clEnqueueSVMMigrateMem,
        (cl_uint count, const void **pointers, const size_t *sizes, cl_mem_migration_flags flags),
        (count, pointers, sizes, flags), .kind = XT_COMMAND_OTHER)

ENQUEUE_MAP(clEnqueueMapBuffer,
            (cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset, size_t size),
            (buffer, blocking, flags, offset, size), .bytes = size)

ENQUEUE_MAP(clEnqueueMapImage,
            (cl_mem image, cl_bool blocking, cl_map_flags flags, const size_t *origin,
             const size_t *region, size_t *row, size_t *slice),
            (image, blocking, flags, origin, region, row, slice), .region = region, .image = image)

const xt_wrapper *const xt_enqueue_wrappers[] = {&wrap_clEnqueueNDRangeKernel,
                                                 &wrap_clEnqueueTask,
                                                 &wrap_clEnqueueNativeKernel,
                                                 &wrap_clEnqueueReadBuffer,
                                                 &wrap_clEnqueueWriteBuffer,
                                                 &wrap_clEnqueueCopyBuffer,
                                                 &wrap_clEnqueueFillBuffer,
                                                 &wrap_clEnqueueReadBufferRect,
                                                 &wrap_clEnqueueWriteBufferRect,
                                                 &wrap_clEnqueueCopyBufferRect,
                                                 &wrap_clEnqueueReadImage,
                                                 &wrap_clEnqueueWriteImage,
                                                 &wrap_clEnqueueCopyImage,
                                                 &wrap_clEnqueueCopyImageToBuffer,
                                                 &wrap_clEnqueueCopyBufferToImage,
                                                 &wrap_clEnqueueFillImage,
                                                 &wrap_clEnqueueUnmapMemObject,
                                                 &wrap_clEnqueueMigrateMemObjects,
                                                 &wrap_clEnqueueSVMMemcpy,
                                                 &wrap_clEnqueueSVMMemFill,
                                                 &wrap_clEnqueueSVMMap,
                                                 &wrap_clEnqueueSVMUnmap,
                                                 &wrap_clEnqueueSVMMigrateMem,
                                                 &wrap_clEnqueueMapBuffer,
                                                 &wrap_clEnqueueMapImage,
                                                 NULL};

void xt_hook_listen(const xt_listener *listener)
{
    atomic_store(&the_listener, listener);
}
