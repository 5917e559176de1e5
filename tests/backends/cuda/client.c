/* A CUDA program that knows nothing of exectime. Its argument picks what it does. */
#include "tests/backends/cuda/gpu.h"

#include <nvtx3/nvToolsExt.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MS 1000000
#define RUNS 5

static void plain(void)
{
    gpu_upload(4096);
    gpu_fill(1024);
    gpu_download(2048);
    for (int run = 0; run < RUNS; run++) {
        gpu_spin(0, MS);
        gpu_spin(0, MS);
        gpu_wait(0);
    }
}

static void ranges(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t head = {.version = NVTX_VERSION,
                                  .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                  .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                  .message.registered = nvtxDomainRegisterStringA(domain, "head")};
    for (int run = 0; run < RUNS; run++) {
        nvtxRangePushA("step");
        nvtxRangePushW(L"entr\u00e9e");
        gpu_spin(0, MS);
        nvtxRangePop();
        nvtxRangeId_t body = nvtxRangeStartA("body");
        gpu_spin(0, 3 * MS);
        nvtxRangeEnd(body);
        nvtxDomainRangePushEx(domain, &head);
        gpu_spin(0, 2 * MS);
        nvtxDomainRangePop(domain);
        gpu_wait(0);
        nvtxRangePop();
    }
}

static void two_ranges(bool take_turns)
{
    for (int i = 0; i < 2 * RUNS; i++) {
        nvtxRangePushA((take_turns ? i % 2 : i / RUNS) ? "second" : "first");
        gpu_spin(0, MS);
        nvtxRangePop();
    }
    gpu_wait(0);
}

/* Each step has five kernels, and nothing waits for them until the end. */
static void steps(int marked)
{
    for (int run = 0; run < RUNS; run++) {
        for (int i = marked; i < 5; i++)
            gpu_spin(0, MS);
        nvtxRangePushA("marked");
        for (int i = 0; i < marked; i++)
            gpu_spin(0, 2 * MS);
        nvtxRangePop();
    }
    gpu_wait(0);
}

/* As torch.autograd.profiler.emit_nvtx() names its ranges. */
static void pytorch_ops(void)
{
    for (int op = 0; op < 2 * RUNS; op++) {
        char name[80];
        snprintf(name, sizeof name,
                 op < 4 ? "aten::mm, op_id = %d"
                        : "aten::mm, seq = %d, op_id = 1, sizes = [[2, 2]]",
                 op);
        nvtxRangePushA(name);
        gpu_spin(0, MS);
        nvtxRangePop();
        if (op % 2)
            gpu_wait(0);
    }
}

/* Stops in the middle of a run. */
static void wait_to_be_killed(void)
{
    two_ranges(true);
    nvtxRangePushA("first");
    gpu_spin(0, MS);
    nvtxRangePop();
    gpu_wait(0);
    printf("%d\n", (int)getpid());
    fflush(stdout);
    pause();
}

static void endless_kernel(void)
{
    gpu_spin(1, 1000 * (uint64_t)LONG_KERNEL_NS);
    for (int i = 0; i < 600000; i++)
        gpu_spin(0, 1);
    gpu_wait(0);
}

static void graph(void)
{
    gpu_begin_capture(0);
    for (int i = 0; i < 3; i++)
        gpu_spin(0, MS);
    CUgraphExec ready = gpu_end_capture(0);
    for (int run = 0; run < RUNS; run++) {
        gpu_launch_graph(ready, 0);
        gpu_wait(0);
    }
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    if (!gpu_open())
        return 77;
    if (strcmp(what, "ranges") == 0)
        ranges();
    else if (strcmp(what, "turns") == 0 || strcmp(what, "phases") == 0)
        two_ranges(what[0] == 't');
    else if (strcmp(what, "whole") == 0 || strcmp(what, "part") == 0)
        steps(what[0] == 'w' ? 5 : 1);
    else if (strcmp(what, "pytorch") == 0)
        pytorch_ops();
    else if (strcmp(what, "killed") == 0)
        wait_to_be_killed();
    else if (strcmp(what, "endless") == 0)
        endless_kernel();
    else if (strcmp(what, "graph") == 0)
        graph();
    else
        plain();
    if (strcmp(what, "unfinished") == 0)
        gpu_spin(0, LONG_KERNEL_NS);
    if (strcmp(what, "fork") == 0 && fork() == 0)
        return 0;
    wait(NULL);
    puts("done");
    return 0;
}
