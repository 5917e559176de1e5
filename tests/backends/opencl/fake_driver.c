#include "tests/backends/opencl/fake_driver.h"

#include "backends/opencl/library.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTBEGIN(misc-unused-parameters): the signatures are OpenCL's */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define CLOCK_START 7000000000000000000ULL /* nowhere near the host's clock */
#define LAUNCH_DELAY_NS 10

/* One type serves for every kind of object. */
typedef struct object {
    const cl_icd_dispatch *table;
    atomic_int references;
    char name[16];                          /* a kernel's, and its events' */
    cl_command_queue_properties properties; /* a queue's */
    atomic_uint flushes;                    /* a queue's, and what an event's had when it came */
    struct object *queue;
    cl_ulong start;
    cl_ulong end;
} object;

static object root; /* the platform, the device, and every context and program */
static _Atomic cl_ulong clock_ns = CLOCK_START;
static atomic_size_t events_made;
static atomic_size_t events_alive;

static cl_int answer(const void *known, size_t length, size_t size, void *value, size_t *needed)
{
    if (value && size < length)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, known, length);
    if (needed)
        *needed = length;
    return CL_SUCCESS;
}

#define INFO cl_uint name, size_t size, void *value, size_t *needed
#define ANSWER(type, known) answer(&(type){known}, sizeof(type), size, value, needed)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, size, value, needed)

static void *succeed(void *made, cl_int *error)
{
    if (error)
        *error = CL_SUCCESS;
    return made;
}

static object *new_object(const char *name)
{
    object *made = calloc(1, sizeof *made);
    if (!made)
        abort();
    made->table = root.table;
    made->references = 1;
    memcpy(made->name, name, strnlen(name, sizeof made->name - 1));
    return made;
}

static cl_int platform_info(cl_platform_id platform, INFO)
{
    if (name == CL_PLATFORM_EXTENSIONS)
        return ANSWER_TEXT("cl_khr_icd");
    return name == CL_PLATFORM_VERSION ? ANSWER_TEXT("OpenCL 1.2 fake") : ANSWER_TEXT("Fake");
}

static cl_int list_one(void *list, cl_uint *count)
{
    if (list)
        *(void **)list = &root;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                         cl_device_id *ids, cl_uint *count)
{
    return type & CL_DEVICE_TYPE_ACCELERATOR ? list_one(ids, count) : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(cl_device_id device, INFO)
{
    if (name == CL_DEVICE_TYPE)
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_ACCELERATOR);
    return name == CL_DEVICE_PLATFORM ? ANSWER(void *, &root) : ANSWER_TEXT(FAKE_DEVICE_NAME "  ");
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *user, cl_int *error)
{
    return succeed(&root, error);
}

static cl_int context_info(cl_context context, INFO)
{
    if (name == CL_CONTEXT_DEVICES)
        return ANSWER(void *, &root);
    return ANSWER(size_t, name == FAKE_EVENTS_MADE ? events_made : events_alive);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *error)
{
    object *queue = new_object("");
    queue->properties = properties;
    return succeed(queue, error);
}

static cl_int queue_info(cl_command_queue queue, INFO)
{
    if (name == CL_QUEUE_PROPERTIES)
        return ANSWER(cl_bitfield, ((object *)queue)->properties);
    return name == CL_QUEUE_DEVICE ? ANSWER(void *, &root) : CL_INVALID_VALUE;
}

static cl_int flush(cl_command_queue queue)
{
    ((object *)queue)->flushes++;
    return CL_SUCCESS;
}

static cl_program create_program(cl_context context, cl_uint count, const char **texts,
                                 const size_t *lengths, cl_int *error)
{
    return succeed(&root, error);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
                    void (*notify)(cl_program, void *), void *user)
{
    return CL_SUCCESS;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *error)
{
    return succeed(new_object(name), error);
}

static cl_int kernel_info(cl_kernel kernel, INFO)
{
    if (name == CL_KERNEL_NUM_ARGS)
        return ANSWER(cl_uint, strcmp(((object *)kernel)->name, "unified") == 0);
    return name == CL_KERNEL_FUNCTION_NAME ? ANSWER_TEXT(((object *)kernel)->name)
                                           : CL_INVALID_VALUE;
}

static cl_int retain(void *held)
{
    ((object *)held)->references++;
    return CL_SUCCESS;
}

static cl_int release(void *held)
{
    for (object *dying = held, *queue; dying && dying != &root && !--dying->references;
         dying = queue) {
        queue = dying->queue;
        events_alive -= queue != NULL;
        free(dying);
    }
    return CL_SUCCESS;
}

static bool is_named(const void *held, const char *name)
{
    return strcmp(((const object *)held)->name, name) == 0;
}

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                      const size_t *offset, const size_t *global, const size_t *local,
                      cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    if (!kernel || is_named(kernel, "refused"))
        return CL_INVALID_KERNEL;
    cl_ulong start = atomic_fetch_add(&clock_ns, global[0] + LAUNCH_DELAY_NS) + LAUNCH_DELAY_NS;
    if (!event)
        return CL_SUCCESS;
    object *made = new_object(((object *)kernel)->name);
    retain(made->queue = (object *)queue);
    made->flushes = made->queue->flushes;
    made->start = start;
    made->end = is_named(kernel, "backwards") ? start - 1 : start + global[0];
    events_made++;
    events_alive++;
    *event = (cl_event)made;
    return CL_SUCCESS;
}

/* It goes through the table again, and so through any hook. */
static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                           const cl_event *wait_list, cl_event *event)
{
    return root.table->clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL,
                                              wait_count, wait_list, event);
}

static cl_int progress_of(const object *event)
{
    if (is_named(event, "held") && event->flushes == event->queue->flushes)
        return CL_QUEUED;
    return is_named(event, "fails") ? CL_OUT_OF_RESOURCES : CL_COMPLETE;
}

static cl_int event_info(cl_event event, INFO)
{
    if (name == CL_EVENT_COMMAND_QUEUE)
        return ANSWER(void *, ((object *)event)->queue);
    return ANSWER(cl_int, progress_of((object *)event));
}

static cl_int profiling_info(cl_event event, INFO)
{
    const object *stamped = (object *)event;
    if (progress_of(stamped) > 0 || !(stamped->queue->properties & CL_QUEUE_PROFILING_ENABLE))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    if (name == CL_PROFILING_COMMAND_QUEUED)
        return ANSWER(cl_ulong, stamped->start - LAUNCH_DELAY_NS);
    return ANSWER(cl_ulong, name == CL_PROFILING_COMMAND_END ? stamped->end : stamped->start);
}

static const cl_icd_dispatch functions = {
    .clGetPlatformInfo = platform_info,
    .clGetDeviceIDs = device_ids,
    .clGetDeviceInfo = device_info,
    .clCreateContext = create_context,
    .clGetContextInfo = context_info,
    .clReleaseContext = (XT_CL(clReleaseContext))release,
    .clCreateCommandQueue = create_queue,
    .clGetCommandQueueInfo = queue_info,
    .clReleaseCommandQueue = (XT_CL(clReleaseCommandQueue))release,
    .clFlush = flush,
    .clFinish = flush,
    .clCreateProgramWithSource = create_program,
    .clBuildProgram = build,
    .clReleaseProgram = (XT_CL(clReleaseProgram))release,
    .clCreateKernel = create_kernel,
    .clGetKernelInfo = kernel_info,
    .clReleaseKernel = (XT_CL(clReleaseKernel))release,
    .clEnqueueNDRangeKernel = enqueue,
    .clEnqueueTask = enqueue_task,
    .clGetEventInfo = event_info,
    .clGetEventProfilingInfo = profiling_info,
    .clRetainEvent = (XT_CL(clRetainEvent))retain,
    .clReleaseEvent = (XT_CL(clReleaseEvent))release,
};

__attribute__((constructor)) static void make_table(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = offsetof(cl_icd_dispatch, clGetDeviceIDsFromD3D11KHR);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    root.table = memcpy(pages + page - size, &functions, size);
    if (mprotect(pages, page, PROT_READ) || mprotect(pages + page, page, PROT_NONE))
        abort();
}

static cl_int platform_ids(cl_uint room, cl_platform_id *ids, cl_uint *count)
{
    return list_one(ids, count);
}

void *clGetExtensionFunctionAddress(const char *func_name)
{
    if (strcmp(func_name, "clGetPlatformInfo") == 0)
        return __extension__(void *) platform_info;
    return strcmp(func_name, "clIcdGetPlatformIDsKHR") ? NULL : __extension__(void *) platform_ids;
}
/* NOLINTEND(misc-unused-parameters) */
