#include "backends/opencl/hook.h"

#include "backends/opencl/event.h"
#include "libprofiler/base/clock.h"

#include <stdatomic.h>

static _Atomic(const xt_listener *) the_listener;

static _Thread_local struct {
    bool in_driver; /* a driver may build one enqueue on another, which is the same command */
    bool probing;
} this_thread;

typedef struct call {
    const cl_icd_dispatch *driver;
    const xt_listener *listener;
    xt_interest interest;
    cl_event *event; /* what the driver is given */
    cl_event own_event;
    int64_t before_ns;
} call;

static inline void begin_call(call *made, cl_command_queue queue, cl_event *event)
{
    made->driver = xt_dispatch_originals(queue);
    made->listener = atomic_load_explicit(&the_listener, memory_order_relaxed);
    made->interest = this_thread.in_driver ? XT_INTEREST_NONE : made->listener->interest();
    made->event = event;
    if (!made->interest)
        return;
    this_thread.in_driver = true;
    made->own_event = NULL;
    if (!event)
        made->event = &made->own_event;
    made->before_ns = made->interest == XT_INTEREST_TIMELINE ? xt_now_ns() : 0;
}

static void end_call(const call *made, cl_int result, xt_enqueued *command)
{
    this_thread.in_driver = false;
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
#define SPREAD(...) __VA_ARGS__

/* The body of a hook: (the slot, (its own arguments), the fields that describe the command). */
#define FORWARD(slot, arguments, ...)                                                              \
    call made;                                                                                     \
    begin_call(&made, queue, event);                                                               \
    cl_int result = made.driver->slot(queue, SPREAD arguments, wait_count, wait_list, made.event); \
    if (made.interest)                                                                             \
        end_call(&made, result, &(xt_enqueued){.launch.call = #slot, .launch.queue = queue, __VA_ARGS__});       \
    return result

/* The same for the two that return a pointer. */
#define FORWARD_MAP(slot, arguments, ...)                                                          \
    call made;                                                                                     \
    begin_call(&made, queue, event);                                                               \
    cl_int result = CL_SUCCESS;                                                                    \
    void *mapped =                                                                                 \
        made.driver->slot(queue, SPREAD arguments, wait_count, wait_list, made.event, &result);    \
    if (made.interest)                                                                             \
        end_call(&made, result,                                                                    \
                 &(xt_enqueued){.launch.call = #slot,                                                     \
                                .launch.queue = queue,                                                    \
                                .kind = XT_COMMAND_MAP,                                            \
                                .pointer = mapped,                                                 \
                                .map_flags = flags,                                                \
                                __VA_ARGS__});                                                     \
    if (error)                                                                                     \
        *error = result;                                                                           \
    return mapped

static cl_int range_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                           const size_t *offset, const size_t *global, const size_t *local,
                           EVENT_PARAMETERS)
{
    if (!kernel && this_thread.probing) {
        this_thread.probing = false;
        return CL_INVALID_KERNEL;
    }
    FORWARD(clEnqueueNDRangeKernel, (kernel, dimensions, offset, global, local),
            .kind = XT_COMMAND_KERNEL, .launch.kernel = kernel, .dimensions = dimensions,
            .global_size = global, .local_size = local);
}

static cl_int task(cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueTask, (kernel), .kind = XT_COMMAND_KERNEL, .launch.kernel = kernel);
}

static cl_int native_kernel(cl_command_queue queue, void(CL_CALLBACK *function)(void *),
                            void *arguments, size_t size, cl_uint count, const cl_mem *buffers,
                            const void **places, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueNativeKernel, (function, arguments, size, count, buffers, places),
            .kind = XT_COMMAND_OTHER);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueReadBuffer, (buffer, blocking, offset, size, host), .kind = XT_COMMAND_READ,
            .bytes = size);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueWriteBuffer, (buffer, blocking, offset, size, host), .kind = XT_COMMAND_WRITE,
            .bytes = size);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueCopyBuffer, (from, to, from_offset, to_offset, size), .kind = XT_COMMAND_COPY,
            .bytes = size);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueFillBuffer, (buffer, pattern, pattern_size, offset, size),
            .kind = XT_COMMAND_OTHER, .bytes = size);
}

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             RECTANGLE_PARAMETERS, void *host, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueReadBufferRect, (buffer, blocking, RECTANGLE, host), .kind = XT_COMMAND_READ,
            .region = region);
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                              RECTANGLE_PARAMETERS, const void *host, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueWriteBufferRect, (buffer, blocking, RECTANGLE, host), .kind = XT_COMMAND_WRITE,
            .region = region);
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem from, cl_mem to, RECTANGLE_PARAMETERS,
                             EVENT_PARAMETERS)
{
    FORWARD(clEnqueueCopyBufferRect, (from, to, RECTANGLE), .kind = XT_COMMAND_COPY,
            .region = region);
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                         const size_t *origin, const size_t *region, size_t row, size_t slice,
                         void *host, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueReadImage, (image, blocking, origin, region, row, slice, host),
            .kind = XT_COMMAND_READ, .region = region, .image = image);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                          const size_t *origin, const size_t *region, size_t row, size_t slice,
                          const void *host, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueWriteImage, (image, blocking, origin, region, row, slice, host),
            .kind = XT_COMMAND_WRITE, .region = region, .image = image);
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                         const size_t *to_origin, const size_t *region, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueCopyImage, (from, to, from_origin, to_origin, region), .kind = XT_COMMAND_COPY,
            .region = region, .image = from);
}

static cl_int copy_image_to_buffer(cl_command_queue queue, cl_mem from, cl_mem to,
                                   const size_t *origin, const size_t *region, size_t offset,
                                   EVENT_PARAMETERS)
{
    FORWARD(clEnqueueCopyImageToBuffer, (from, to, origin, region, offset), .kind = XT_COMMAND_COPY,
            .region = region, .image = from);
}

static cl_int copy_buffer_to_image(cl_command_queue queue, cl_mem from, cl_mem to, size_t offset,
                                   const size_t *origin, const size_t *region, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueCopyBufferToImage, (from, to, offset, origin, region), .kind = XT_COMMAND_COPY,
            .region = region, .image = to);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *color,
                         const size_t *origin, const size_t *region, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueFillImage, (image, color, origin, region), .kind = XT_COMMAND_OTHER,
            .region = region, .image = image);
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *mapped, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueUnmapMemObject, (memory, mapped), .kind = XT_COMMAND_UNMAP, .pointer = mapped);
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                      cl_mem_migration_flags flags, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueMigrateMemObjects, (count, objects, flags), .kind = XT_COMMAND_OTHER);
}

static cl_int svm_copy(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
                       size_t size, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueSVMMemcpy, (blocking, to, from, size), .kind = XT_COMMAND_SVM_COPY,
            .bytes = size, .pointer = to, .source = from);
}

static cl_int svm_fill(cl_command_queue queue, void *to, const void *pattern, size_t pattern_size,
                       size_t size, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueSVMMemFill, (to, pattern, pattern_size, size), .kind = XT_COMMAND_OTHER,
            .bytes = size);
}

static cl_int svm_map(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *mapped,
                      size_t size, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueSVMMap, (blocking, flags, mapped, size), .kind = XT_COMMAND_MAP, .bytes = size,
            .pointer = mapped, .map_flags = flags);
}

static cl_int svm_unmap(cl_command_queue queue, void *mapped, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueSVMUnmap, (mapped), .kind = XT_COMMAND_UNMAP, .pointer = mapped);
}

static cl_int svm_migrate(cl_command_queue queue, cl_uint count, const void **pointers,
                          const size_t *sizes, cl_mem_migration_flags flags, EVENT_PARAMETERS)
{
    FORWARD(clEnqueueSVMMigrateMem, (count, pointers, sizes, flags), .kind = XT_COMMAND_OTHER);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, EVENT_PARAMETERS, cl_int *error)
{
    FORWARD_MAP(clEnqueueMapBuffer, (buffer, blocking, flags, offset, size), .bytes = size);
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                       const size_t *origin, const size_t *region, size_t *row, size_t *slice,
                       EVENT_PARAMETERS, cl_int *error)
{
    FORWARD_MAP(clEnqueueMapImage, (image, blocking, flags, origin, region, row, slice),
                .region = region, .image = image);
}

static const xt_patch enqueues[] = {
    XT_PATCH(clEnqueueNDRangeKernel, range_kernel),
    XT_PATCH(clEnqueueTask, task),
    XT_PATCH(clEnqueueNativeKernel, native_kernel),
    XT_PATCH(clEnqueueReadBuffer, read_buffer),
    XT_PATCH(clEnqueueWriteBuffer, write_buffer),
    XT_PATCH(clEnqueueCopyBuffer, copy_buffer),
    XT_PATCH(clEnqueueFillBuffer, fill_buffer),
    XT_PATCH(clEnqueueReadBufferRect, read_rectangle),
    XT_PATCH(clEnqueueWriteBufferRect, write_rectangle),
    XT_PATCH(clEnqueueCopyBufferRect, copy_rectangle),
    XT_PATCH(clEnqueueReadImage, read_image),
    XT_PATCH(clEnqueueWriteImage, write_image),
    XT_PATCH(clEnqueueCopyImage, copy_image),
    XT_PATCH(clEnqueueCopyImageToBuffer, copy_image_to_buffer),
    XT_PATCH(clEnqueueCopyBufferToImage, copy_buffer_to_image),
    XT_PATCH(clEnqueueFillImage, fill_image),
    XT_PATCH(clEnqueueUnmapMemObject, unmap),
    XT_PATCH(clEnqueueMigrateMemObjects, migrate),
    XT_PATCH(clEnqueueSVMMemcpy, svm_copy),
    XT_PATCH(clEnqueueSVMMemFill, svm_fill),
    XT_PATCH(clEnqueueSVMMap, svm_map),
    XT_PATCH(clEnqueueSVMUnmap, svm_unmap),
    XT_PATCH(clEnqueueSVMMigrateMem, svm_migrate),
    XT_PATCH(clEnqueueMapBuffer, map_buffer),
    XT_PATCH(clEnqueueMapImage, map_image),
    {0},
};

const char *xt_hook_install(const xt_listener *listener, XT_CL(clGetPlatformInfo) get_info,
                            cl_platform_id platform, const void *object)
{
    atomic_store(&the_listener, listener);
    return xt_dispatch_patch(get_info, platform, object, enqueues);
}

bool xt_hook_is_live(XT_CL(clEnqueueNDRangeKernel) enqueue, cl_command_queue queue)
{
    size_t one = 1;
    this_thread.probing = true;
    enqueue(queue, NULL, 1, NULL, &one, NULL, 0, NULL, NULL);
    bool reached = !this_thread.probing;
    this_thread.probing = false;
    return reached;
}
