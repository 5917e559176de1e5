/* Profiling cannot be switched on in a queue that exists, so it is added as queues are made, and
 * hidden from the program. */
#include "backends/opencl/record/module.h"
#include "backends/opencl/record/objects.h"

#include <stdlib.h>
#include <string.h>

#define MAX_PROPERTIES 64
#define MAX_RELEASED 256

/* Events outlive their queue, so the last queues that hid profiling are remembered after their
 * release. The objects' lock guards this. */
static struct {
    cl_command_queue queues[MAX_RELEASED];
    size_t next;
} released;

static cl_command_queue *find_released(cl_command_queue queue)
{
    for (size_t i = 0; i < MAX_RELEASED; i++)
        if (released.queues[i] == queue)
            return &released.queues[i];
    return NULL;
}

static void note_release(cl_command_queue queue)
{
    record_objects_lock();
    const record_object *known = record_object_find(RECORD_OBJECT_QUEUE, queue);
    cl_command_queue *earlier = find_released(queue);
    if (earlier)
        *earlier = NULL;
    if (known && known->profiling_added && known->references == 1)
        released.queues[released.next++ % MAX_RELEASED] = queue;
    record_objects_unlock();
}

static void remember(cl_command_queue queue, bool profiling_added, bool made_from_list,
                     const cl_queue_properties *list, size_t length)
{
    record_note(RECORD_SAW_QUEUE, 1,
                "the program made an OpenCL queue but enqueued nothing; it may have fallen back on "
                "the CPU (OpenCV DNN does, without OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES=1)");
    record_objects_lock();
    record_object *known = record_object_add(RECORD_OBJECT_QUEUE, queue, 0);
    if (known) {
        known->profiling_added = profiling_added;
        known->made_from_list = made_from_list;
        if (length && record_object_reserve(known, length))
            memcpy(known->values, list, length * sizeof *list);
    }
    record_objects_unlock();
}

static bool lacks_profiling(cl_command_queue_properties flags)
{
    /* The host enqueues nothing on a device's own queue. */
    return !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) && record_is_listening();
}

XT_WRAP_MAKER(cl_command_queue, clCreateCommandQueue,
              (cl_context context, cl_device_id device, cl_command_queue_properties flags),
              (context, device, flags))
{
    cl_command_queue queue = NULL;
    if (lacks_profiling(flags))
        queue =
            driver->clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
    bool added = queue;
    if (!queue)
        queue = driver->clCreateCommandQueue(context, device, flags, error);
    if (queue)
        remember(queue, added, false, NULL, 0);
    return queue;
}

/* With its final 0. */
static size_t list_length(const cl_queue_properties *list)
{
    size_t length = 0;
    while (list && list[length])
        length += 2;
    return list ? length + 1 : 0;
}

/* False if the list is to be left as it is. `changed` starts as zeros. */
static bool add_profiling(const cl_queue_properties *list, size_t length,
                          cl_queue_properties changed[MAX_PROPERTIES])
{
    if (length + 2 > MAX_PROPERTIES)
        return false;
    if (length)
        memcpy(changed, list, length * sizeof *list);
    cl_queue_properties *pair = changed;
    while (pair[0] && pair[0] != CL_QUEUE_PROPERTIES)
        pair += 2;
    bool lacking = lacks_profiling(pair[1]);
    pair[0] = CL_QUEUE_PROPERTIES;
    pair[1] |= CL_QUEUE_PROFILING_ENABLE;
    return lacking;
}

XT_WRAP_MAKER(cl_command_queue, clCreateCommandQueueWithProperties,
              (cl_context context, cl_device_id device, const cl_queue_properties *list),
              (context, device, list))
{
    cl_queue_properties changed[MAX_PROPERTIES] = {0};
    size_t length = list_length(list);
    cl_command_queue queue = NULL;
    if (add_profiling(list, length, changed))
        queue = driver->clCreateCommandQueueWithProperties(context, device, changed, error);
    bool added = queue;
    if (!queue)
        queue = driver->clCreateCommandQueueWithProperties(context, device, list, error);
    if (queue)
        remember(queue, added, true, list, length);
    return queue;
}

static bool hides_profiling(cl_command_queue queue)
{
    record_objects_lock();
    const record_object *known = record_object_find(RECORD_OBJECT_QUEUE, queue);
    bool hidden = known ? known->profiling_added : find_released(queue) != NULL;
    record_objects_unlock();
    return hidden;
}

/* Answers CL_QUEUE_PROPERTIES_ARRAY, if the driver was given another list than the program's. */
static bool tell_list(cl_command_queue queue, size_t size, void *value, size_t *needed,
                      cl_int *result)
{
    record_objects_lock();
    const record_object *known = record_object_find(RECORD_OBJECT_QUEUE, queue);
    bool changed = known && known->profiling_added && known->made_from_list;
    if (changed) {
        size_t bytes = known->value_count * sizeof *known->values;
        *result = value && size < bytes ? CL_INVALID_VALUE : CL_SUCCESS;
        if (value && bytes && *result == CL_SUCCESS)
            memcpy(value, known->values, bytes);
        if (needed && *result == CL_SUCCESS)
            *needed = bytes;
    }
    record_objects_unlock();
    return changed;
}

XT_WRAP(clGetCommandQueueInfo,
        (cl_command_queue queue, cl_command_queue_info name, size_t size, void *value,
         size_t *needed),
        (queue, name, size, value, needed))
{
    cl_int result;
    size_t ignored;
    /* Before OpenCL 3.0, a driver refuses that name. */
    if (name == CL_QUEUE_PROPERTIES_ARRAY &&
        driver->clGetCommandQueueInfo(queue, name, 0, NULL, &ignored) == CL_SUCCESS &&
        tell_list(queue, size, value, needed, &result))
        return result;
    result = driver->clGetCommandQueueInfo(queue, name, size, value, needed);
    if (result == CL_SUCCESS && name == CL_QUEUE_PROPERTIES && value && hides_profiling(queue))
        *(cl_command_queue_properties *)value &= ~(cl_bitfield)CL_QUEUE_PROFILING_ENABLE;
    return result;
}

XT_WRAP(clGetEventProfilingInfo,
        (cl_event event, cl_profiling_info name, size_t size, void *value, size_t *needed),
        (event, name, size, value, needed))
{
    cl_command_queue queue = NULL;
    driver->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL);
    if (queue && hides_profiling(queue))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return driver->clGetEventProfilingInfo(event, name, size, value, needed);
}

XT_WRAP(clRetainCommandQueue, (cl_command_queue queue), (queue))
{
    record_object_retain(RECORD_OBJECT_QUEUE, queue);
    return driver->clRetainCommandQueue(queue);
}

XT_WRAP(clReleaseCommandQueue, (cl_command_queue queue), (queue))
{
    note_release(queue);
    record_object_release(RECORD_OBJECT_QUEUE, queue);
    cl_int result = driver->clReleaseCommandQueue(queue);
    record_collect_finished();
    return result;
}

const xt_wrapper *const record_queue_wrappers[] = {&wrap_clCreateCommandQueue,
                                                   &wrap_clCreateCommandQueueWithProperties,
                                                   &wrap_clGetCommandQueueInfo,
                                                   &wrap_clGetEventProfilingInfo,
                                                   &wrap_clRetainCommandQueue,
                                                   &wrap_clReleaseCommandQueue,
                                                   NULL};
