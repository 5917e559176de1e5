/* An OpenCL program to record. Its arguments are steps, each NAME or NAME=VALUE, done in order. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "backends/opencl/devices.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"

#include <exectime/opencl.h>
#include <exectime/profiler.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ITEMS 256
#define BYTES (ITEMS * sizeof(cl_int))
#define MUST(call) must(xt_opencl_check(call, #call))

static const char source[] =
    "kernel void add(global int *sum, global const int *more, ulong scalar, local int *unused) {\n"
    "    sum[get_global_id(0) % 128] += more[0] + (scalar & 1);\n"
    "}\n";

static xt_opencl_session session;
static cl_command_queue queue; /* without profiling */
static cl_kernel kernel;
static cl_mem buffers[2];
static cl_event last;

static void must(exectime_status *status)
{
    if (!status)
        return;
    fprintf(stderr, "%s\n", exectime_status_message(status));
    _exit(99);
}

static long number(const char *value)
{
    return strtol(value, NULL, 10);
}

static void drop_kernel(void)
{
    if (kernel)
        clReleaseKernel(kernel);
    kernel = NULL;
}

static void open_device(const char *name)
{
    drop_kernel();
    if (queue)
        clReleaseCommandQueue(queue);
    xt_opencl_close(&session);
    xt_opencl_device device;
    must(xt_opencl_pick_device(name[0] ? name : getenv("EXECTIME_TEST_DEVICE"), &device));
    must(xt_opencl_open(&device, &session));
    queue = clCreateCommandQueue(session.context, device.id, 0, NULL);
}

static void set_arguments(void)
{
    for (cl_uint i = 0; i < 2; i++)
        MUST(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    MUST(clRetainKernel(kernel));
    MUST(clReleaseKernel(kernel));
    MUST(clSetKernelArg(kernel, 2, sizeof(cl_ulong), &(cl_ulong){0xdeadbeef}));
    MUST(clSetKernelArg(kernel, 3, sizeof(cl_mem), NULL));
}

static void open_with_kernel(const char *name)
{
    open_device(name);
    must(xt_opencl_build_kernel(&session, source, "add", &kernel));
    for (cl_uint i = 0; i < 2; i++) {
        buffers[i] = clCreateBuffer(session.context, CL_MEM_READ_WRITE, BYTES << i, NULL, NULL);
        MUST(clRetainMemObject(buffers[i]));
        MUST(clReleaseMemObject(buffers[i]));
    }
    set_arguments();
}

static cl_program new_program(const char *first_line)
{
    return clCreateProgramWithSource(session.context, 2, (const char *[]){first_line, source}, NULL,
                                     NULL);
}

static void take_kernel(cl_program program)
{
    drop_kernel();
    kernel = clCreateKernel(program, "add", NULL);
    MUST(clReleaseProgram(program));
    set_arguments();
}

static void build_with(const char *options)
{
    cl_program program = new_program("\n");
    MUST(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    take_kernel(program);
}

static void link_with(const char *options)
{
    cl_program part = new_program("\n");
    MUST(clCompileProgram(part, 0, NULL, options, 0, NULL, NULL, NULL, NULL));
    take_kernel(clLinkProgram(session.context, 0, NULL, NULL, 1, &part, NULL, NULL, NULL));
    MUST(clReleaseProgram(part));
}

static void edit(void)
{
    cl_program program = new_program("#define STEPS 2\n");
    MUST(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    take_kernel(program);
}

static void choose_kernel(const char *name)
{
    drop_kernel();
    must(xt_opencl_build_kernel(&session, "", name, &kernel));
}

static void launch(size_t items, cl_event gate, cl_event *event)
{
    MUST(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){items, 2}, (size_t[]){32, 1},
                                gate ? 1 : 0, gate ? &gate : NULL, event));
}

static void *launch_many(void *count)
{
    for (long i = number(count); i > 0; i--)
        launch(ITEMS, NULL, NULL);
    return NULL;
}

static void kernels(const char *count)
{
    launch_many((void *)count);
}

static void threads(const char *count)
{
    pthread_t started[3];
    for (size_t i = 0; i < XT_LENGTH(started); i++)
        pthread_create(&started[i], NULL, launch_many, (void *)count);
    for (size_t i = 0; i < XT_LENGTH(started); i++)
        pthread_join(started[i], NULL);
}

static void shapes(const char *count)
{
    for (long i = number(count); i > 0; i--)
        launch((size_t)i, NULL, NULL);
}

static void gated(const char *status)
{
    cl_event gate = clCreateUserEvent(session.context, NULL);
    launch(ITEMS, gate, NULL);
    if (status[0])
        MUST(clSetUserEventStatus(gate, (cl_int)number(status)));
}

static void finish(void)
{
    MUST(clFinish(queue));
}

/* Lets the device catch up without any call that the module could collect in. */
static void poll_until_done(void)
{
    launch(ITEMS, NULL, &last);
    MUST(clFlush(queue));
    for (cl_int progress = CL_QUEUED; progress > CL_COMPLETE; xt_sleep_ns(XT_MILLISECOND))
        MUST(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress,
                            NULL));
}

static void transfers(void)
{
    static char host[BYTES];
    MUST(clEnqueueWriteBuffer(queue, buffers[0], CL_FALSE, 0, 100, host, 0, NULL, NULL));
    MUST(clEnqueueCopyBuffer(queue, buffers[0], buffers[1], 0, 0, 200, 0, NULL, NULL));
    MUST(clEnqueueFillBuffer(queue, buffers[1], "x", 1, 0, 300, 0, NULL, NULL));
    for (size_t i = 0; i < 2; i++) {
        void *mapped =
            clEnqueueMapBuffer(queue, buffers[0], CL_TRUE, i ? CL_MAP_WRITE : CL_MAP_READ, 0,
                               400 + i * 100, 0, NULL, NULL, NULL);
        MUST(clEnqueueUnmapMemObject(queue, buffers[0], mapped, 0, NULL, NULL));
    }
    const size_t origin[3] = {0};
    MUST(clEnqueueReadBufferRect(queue, buffers[0], CL_TRUE, origin, origin, (size_t[]){10, 20, 3},
                                 0, 0, 0, 0, host, 0, NULL, NULL));
}

static void overwrite(void)
{
    void *mapped = clEnqueueMapBuffer(queue, buffers[0], CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                                      700, 0, NULL, NULL, NULL);
    MUST(clEnqueueUnmapMemObject(queue, buffers[0], mapped, 0, NULL, NULL));
    finish();
}

static void write_and_wait(void)
{
    static char host[100];
    MUST(clEnqueueWriteBuffer(queue, buffers[0], CL_TRUE, 0, sizeof host, host, 0, NULL, &last));
}

static void read_and_wait(void)
{
    static char host[100];
    MUST(clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
}

static void ask_after_release(void)
{
    cl_ulong end;
    MUST(clReleaseCommandQueue(queue));
    queue = NULL;
    printf("%d\n", clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
}

static void svm(void)
{
    static char host[100];
    char *shared = clSVMAlloc(session.context, CL_MEM_READ_WRITE, 4096, 0);
    MUST(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 1024, host, sizeof host, 0, NULL, NULL));
    MUST(clSetKernelArgSVMPointer(kernel, 1, shared + 1024));
    launch(ITEMS, NULL, NULL);
    finish();
    clSVMFree(session.context, shared);
}

static void usm(void)
{
    char *(*allocate)(cl_context, const void *, size_t, cl_uint, cl_int *);
    cl_int (*set_pointer)(cl_kernel, cl_uint, const void *);
    cl_platform_id platform = session.device.platform;
    *(void **)&allocate = clGetExtensionFunctionAddressForPlatform(platform, "clHostMemAllocINTEL");
    *(void **)&set_pointer =
        clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgMemPointerINTEL");
    MUST(set_pointer(kernel, 1, allocate(session.context, NULL, 4096, 0, NULL) + 512));
    launch(ITEMS, NULL, NULL);
    finish();
}

static void print_view_of(cl_command_queue seen)
{
    cl_command_queue_properties flags;
    MUST(clGetCommandQueueInfo(seen, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    cl_queue_properties list[8] = {0};
    size_t size = 0;
    cl_int listed =
        clGetCommandQueueInfo(seen, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    queue = seen;
    poll_until_done();
    cl_ulong end;
    printf("flags %" PRIu64 ", list %d %zu %" PRIu64 " %" PRIu64 ", stamps %d\n", flags, listed,
           size, list[0], list[1],
           clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
}

static void view(void)
{
    print_view_of(queue);
    print_view_of(session.queue);
    const cl_queue_properties lists[][3] = {
        {0}, {CL_QUEUE_PROPERTIES, 0}, {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE}};
    for (size_t i = 0; i <= XT_LENGTH(lists); i++)
        print_view_of(clCreateCommandQueueWithProperties(session.context, session.device.id,
                                                         i ? lists[i - 1] : NULL, NULL));
}

/* Times three kernels as one op, into a store of its own. */
static void use_library(const char *path)
{
    exectime_store *store;
    exectime_backend *backend;
    exectime_profiler *profiler;
    must(exectime_store_open(path, NULL, &store));
    must(exectime_opencl_backend_new(NULL, queue = session.queue, &backend));
    must(exectime_profiler_new(store, NULL, &profiler));
    exectime_op op = {.struct_size = sizeof op, .name = "Three", .size = 1};
    exectime_run *run;
    exectime_token *token;
    exectime_observer_run_begin(exectime_profiler_observer(profiler), &run);
    must(exectime_observer_op_begin_unprepared(run, backend, &op, &token));
    kernels("3");
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    must(exectime_profiler_flush(profiler, 60 * XT_SECOND));
    must(exectime_store_save(store));
    exectime_profiler_free(profiler);
    exectime_backend_free(backend);
    exectime_store_free(store);
}

static void fork_and_exit(void)
{
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

static void exit_at_once(void)
{
    _exit(0);
}

static void crash(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

static void await_end(void)
{
    puts("ready");
    for (;;)
        pause();
}

static void print_peak_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

/* If the module were taken for the caller, the next definition would not be its own. */
static void look_up_next(void)
{
    Dl_info found;
    dladdr(dlsym(RTLD_NEXT, "clCreateContext"), &found);
    puts(found.dli_fname);
}

static const struct {
    const char *name;
    void (*with_value)(const char *value);
    void (*plain)(void);
} steps[] = {
    {"device", open_device, NULL},
    {"open", open_with_kernel, NULL},
    {"kernel", choose_kernel, NULL},
    {"build", build_with, NULL},
    {"link", link_with, NULL},
    {"edit", NULL, edit},
    {"read", NULL, read_and_wait},
    {"usm", NULL, usm},
    {"kernels", kernels, NULL},
    {"threads", threads, NULL},
    {"shapes", shapes, NULL},
    {"gated", gated, NULL},
    {"library", use_library, NULL},
    {"finish", NULL, finish},
    {"poll", NULL, poll_until_done},
    {"transfers", NULL, transfers},
    {"overwrite", NULL, overwrite},
    {"write", NULL, write_and_wait},
    {"released", NULL, ask_after_release},
    {"svm", NULL, svm},
    {"view", NULL, view},
    {"fork", NULL, fork_and_exit},
    {"_exit", NULL, exit_at_once},
    {"crash", NULL, crash},
    {"await", NULL, await_end},
    {"memory", NULL, print_peak_memory},
    {"next", NULL, look_up_next},
};

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *name = strsep(&value, "=");
        size_t step = 0;
        while (step < XT_LENGTH(steps) && strcmp(steps[step].name, name) != 0)
            step++;
        if (step == XT_LENGTH(steps))
            return 98;
        if (steps[step].plain)
            steps[step].plain();
        else
            steps[step].with_value(value ? value : "");
    }
    return 0;
}
