#include "tests/backends/cuda/gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPIN "_ZN4demo4spinILi1EEEvm"

static const char spin_source[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                                  ".visible .entry " SPIN "(.param .u64 wanted) {\n"
                                  "  .reg .u64 %end, %now; .reg .pred %early;\n"
                                  "  ld.param.u64 %end, [wanted];\n"
                                  "  mov.u64 %now, %globaltimer;\n"
                                  "  add.u64 %end, %end, %now;\n"
                                  "again:\n"
                                  "  mov.u64 %now, %globaltimer;\n"
                                  "  setp.lt.u64 %early, %now, %end;\n"
                                  "  @%early bra again;\n"
                                  "  ret;\n}\n";

/* clang-format off */
#define FUNCTIONS(F)                                                                               \
    F(cuInit) F(cuDevicePrimaryCtxRetain) F(cuCtxSetCurrent) F(cuModuleLoadData)                   \
    F(cuModuleGetFunction) F(cuMemAlloc_v2) F(cuStreamCreate) F(cuStreamQuery)                     \
    F(cuStreamSynchronize) F(cuLaunchKernel) F(cuMemcpyHtoD_v2) F(cuMemcpyDtoH_v2)                 \
    F(cuMemsetD8_v2) F(cuStreamBeginCapture_v2) F(cuStreamEndCapture)                              \
    F(cuGraphInstantiateWithFlags) F(cuGraphLaunch)
/* clang-format on */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define POINTER(name) __typeof__(name) *name;
#define FIND(name) memcpy(&driver.name, &(void *){dlsym(library, #name)}, sizeof driver.name);

static struct {
    FUNCTIONS(POINTER)
} driver;

static CUcontext context;
static CUfunction spin;
static CUstream streams[GPU_STREAMS];
static CUdeviceptr device_memory;
static char host_memory[GPU_MEMORY_BYTES];

#define MUST(call) must(driver.call, #call)

static void must(CUresult result, const char *call)
{
    if (result) {
        fprintf(stderr, "%s: CUDA error %d\n", call, (int)result);
        abort();
    }
}

bool gpu_open(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return false;
    FUNCTIONS(FIND)
    if (driver.cuInit(0))
        return false;
    CUmodule module;
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    MUST(cuModuleLoadData(&module, spin_source));
    MUST(cuModuleGetFunction(&spin, module, SPIN));
    MUST(cuMemAlloc_v2(&device_memory, GPU_MEMORY_BYTES));
    for (int i = 0; i < GPU_STREAMS; i++)
        MUST(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
    return true;
}

CUresult gpu_try_spin(int stream, uint64_t ns)
{
    static _Thread_local bool has_context;
    if (!has_context)
        MUST(cuCtxSetCurrent(context));
    has_context = true;
    return driver.cuLaunchKernel(spin, 1, 1, 1, 32, 1, 1, 0, streams[stream], (void *[]){&ns},
                                 NULL);
}

void gpu_spin(int stream, uint64_t ns)
{
    must(gpu_try_spin(stream, ns), "cuLaunchKernel");
}

void gpu_wait(int stream)
{
    MUST(cuStreamSynchronize(streams[stream]));
}

bool gpu_is_busy(int stream)
{
    return driver.cuStreamQuery(streams[stream]) == CUDA_ERROR_NOT_READY;
}

void gpu_upload(size_t bytes)
{
    MUST(cuMemcpyHtoD_v2(device_memory, host_memory, bytes));
}

void gpu_download(size_t bytes)
{
    MUST(cuMemcpyDtoH_v2(host_memory, device_memory, bytes));
}

void gpu_fill(size_t bytes)
{
    MUST(cuMemsetD8_v2(device_memory, 0, bytes));
}

void gpu_begin_capture(int stream)
{
    MUST(cuStreamBeginCapture_v2(streams[stream], CU_STREAM_CAPTURE_MODE_GLOBAL));
}

CUgraphExec gpu_end_capture(int stream)
{
    CUgraph graph;
    CUgraphExec ready;
    MUST(cuStreamEndCapture(streams[stream], &graph));
    MUST(cuGraphInstantiateWithFlags(&ready, graph, 0));
    return ready;
}

void gpu_launch_graph(CUgraphExec graph, int stream)
{
    MUST(cuGraphLaunch(graph, streams[stream]));
}
