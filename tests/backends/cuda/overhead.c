/* What timing adds to a tiny kernel on a real GPU, beside CUPTI with correlation alone. The ways
 * take turns, and each figure is a median over rounds. */
#include "backends/cuda/libraries.h"
#include "libprofiler/base/clock.h"
#include "tests/backends/cuda/gpu.h"

#include <exectime/cuda.h>
#include <exectime/profiler.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCH 200
#define BATCHES 100
#define ROUNDS 7
#define BUFFER_BYTES (1 << 20)

enum way { BARE, EXTERNAL_IDS, CALLBACK, EXECTIME, WAYS };

static __typeof__(cuptiActivityPushExternalCorrelationId) *push_id;
static __typeof__(cuptiActivityPopExternalCorrelationId) *pop_id;
static exectime_store *store;
static exectime_profiler *profiler;
static exectime_site *site;
static volatile uint32_t last_correlation;

static void must(exectime_status *status)
{
    if (status) {
        fprintf(stderr, "%s\n", exectime_status_message(status));
        exit(1);
    }
}

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *most)
{
    *bytes = malloc(*size = BUFFER_BYTES);
    *most = 0;
}

static void CUPTIAPI take(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                          size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(bytes);
}

static void CUPTIAPI note(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void *data)
{
    (void)user, (void)domain, (void)id;
    last_correlation = ((const CUpti_CallbackData *)data)->correlationId;
}

static void attach_peer(enum way way)
{
    CUpti_SubscriberHandle subscriber;
    int failed = xt_nvidia.cuptiActivityRegisterCallbacks(lend, take) ||
                 xt_nvidia.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    if (way == EXTERNAL_IDS)
        failed |= xt_nvidia.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER) ||
                  xt_nvidia.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION);
    else
        failed |= xt_nvidia.cuptiSubscribe(&subscriber, note, NULL) ||
                  xt_nvidia.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                                CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    if (failed)
        must(exectime_status_new(EXECTIME_ERROR_TIMER, "CUPTI could not start"));
}

static int64_t time_batch(enum way way)
{
    int64_t began_ns = xt_now_ns();
    exectime_run *run = NULL;
    if (way == EXECTIME)
        exectime_observer_run_begin(exectime_profiler_observer(profiler), &run);
    for (uint64_t i = 0, id; i < BATCH; i++) {
        exectime_token *token;
        exectime_observer_op_begin(run, site, &token);
        if (way == EXTERNAL_IDS)
            push_id(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, i);
        gpu_spin(0, 0);
        if (way == EXTERNAL_IDS)
            pop_id(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, &id);
        exectime_observer_op_end(run, token);
    }
    exectime_observer_run_end(run);
    gpu_wait(0);
    return xt_now_ns() - began_ns;
}

/* The mean of a round, so that work done once in many batches counts. */
static double time_round(enum way way)
{
    if (way == EXECTIME)
        must(exectime_cuda_attach());
    else if (way != BARE)
        attach_peer(way);
    int64_t ns = 0;
    for (int batch = -BATCHES / 10; batch < BATCHES; batch++)
        ns += time_batch(way) * (batch >= 0);
    if (way == EXECTIME) {
        must(exectime_profiler_flush(profiler, XT_SECOND));
        exectime_cuda_detach();
    } else if (way != BARE) {
        xt_nvidia.cuptiActivityFlushAll(0);
        xt_nvidia.cuptiFinalize();
    }
    return (double)ns / (BATCHES * BATCH) / XT_MICROSECOND;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    exectime_backend *backend;
    xt_cuda_failure failure;
    exectime_op op = {.struct_size = sizeof op, .name = "tiny", .size = 1};
    must(exectime_cuda_backend_new(NULL, 0, &backend));
    exectime_cuda_detach();
    Dl_info cupti;
    void *known;
    if (!gpu_open() || !xt_cuda_load(&failure) ||
        !dladdr(*(void **)memcpy(&known, &xt_nvidia.cuptiFinalize, sizeof known), &cupti))
        return 1;
    void *library = dlopen(cupti.dli_fname, RTLD_NOW);
    memcpy(&push_id, &(void *){dlsym(library, "cuptiActivityPushExternalCorrelationId")},
           sizeof push_id);
    memcpy(&pop_id, &(void *){dlsym(library, "cuptiActivityPopExternalCorrelationId")},
           sizeof pop_id);
    must(exectime_store_open(NULL, NULL, &store));
    must(exectime_profiler_new(store, NULL, &profiler));
    must(exectime_observer_prepare(exectime_profiler_observer(profiler), backend, &op, &site));

    static const char *const names[WAYS] = {"bare", "CUPTI with external correlation ids",
                                            "CUPTI with a launch callback", "exectime"};
    double us[WAYS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (enum way way = BARE; way < WAYS; way++)
            us[way][round] = time_round(way);
    printf("%s, CUPTI %u: wall time for each kernel\n", exectime_backend_device(backend),
           xt_nvidia.cupti_version);
    for (enum way way = BARE; way < WAYS; way++) {
        qsort(us[way], ROUNDS, sizeof **us, by_value);
        printf("%-36s %6.2f us (%.2f to %.2f)\n", names[way], us[way][ROUNDS / 2], us[way][0],
               us[way][ROUNDS - 1]);
    }
    return 0;
}
