/* Attaching CUPTI to the process, hearing of the driver's calls, and letting go again. */
#include "backends/cuda/activity.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"

/* CUDA 13.0 has about 800. */
#define MAX_CALLBACK_IDS 2048
/* Before CUDA 12.6, starting CUPTI again after cuptiFinalize crashes programs that use graphs. */
#define FIRST_CUPTI_THAT_RESTARTS 24
/* Before this one, turning records off waits for the kernels that are running. */
#define FIRST_CUPTI_THAT_DISABLES_AT_ONCE 130000
/* A millisecond apart: how long detaching gives the last kernels to finish. */
#define IDLE_POLLS 50

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

/* By name, so that the variants that a newer CUDA adds are followed too. The first match counts. */
static const struct {
    const char *prefix;
    xt_cuda_call call;
} calls_by_name[] = {
    {"cuLaunchCooperativeKernelMultiDevice", XT_CALL_BATCH},
    {"cuLaunchHostFunc", XT_CALL_OTHER},
    {"cuLaunch", XT_CALL_KERNEL},
    {"cuGraphLaunch", XT_CALL_BATCH},
    {"cuMemcpyAsync", XT_CALL_LINEAR},
    {"cuMemcpyDtoD", XT_CALL_LINEAR},
    {"cuMemcpyDtoH", XT_CALL_LINEAR},
    {"cuMemcpyHtoD", XT_CALL_LINEAR},
    {"cuMemcpy", XT_CALL_BATCH},
    {"cuMemsetD2D", XT_CALL_BATCH},
    {"cuMemset", XT_CALL_LINEAR},
    {"cuCtxSynchronize", XT_CALL_WAIT},
    {"cuStreamSynchronize", XT_CALL_WAIT},
    {"cuEventSynchronize", XT_CALL_WAIT},
    {"cuStreamBeginCapture", XT_CALL_BEGIN_CAPTURE},
    {"cuStreamEndCapture", XT_CALL_END_CAPTURE},
};

static uint8_t calls[MAX_CALLBACK_IDS];
static bool calls_known;
static CUpti_SubscriberHandle subscriber;
static atomic_int open_captures;

static _Thread_local xt_cuda_launch *in_driver;
static _Thread_local bool finalizing;

static bool moves_nothing(xt_cuda_call call, const CUpti_CallbackData *data)
{
    const struct {
        CUdeviceptr to, from_or_value;
        size_t size;
    } *parameters = data->functionParams;
    return call == XT_CALL_LINEAR && !parameters->size;
}

static void enter(const xt_cuda_client *client, xt_cuda_call call, const CUpti_CallbackData *data)
{
    xt_cuda_launch *launch = moves_nothing(call, data) ? NULL : client->begin(call);
    if (!launch)
        return;
    launch->call = call;
    xt_activity_expect(launch, data->correlationId);
    in_driver = launch;
}

static void leave(const xt_cuda_client *client, const CUpti_CallbackData *data, bool succeeded)
{
    /* CUPTI may have been attached in the middle of this call. */
    xt_cuda_launch *launch = in_driver;
    if (!launch || launch->correlation != data->correlationId)
        return;
    in_driver = NULL;
    xt_activity_returned(launch, succeeded && !launch->captured);
    if (succeeded)
        client->returned(launch, data);
    xt_cuda_launch_release(launch);
}

static void CUPTIAPI on_callback(void *client, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *opaque)
{
    /* A launch into a stream that is being captured only adds a node to a graph. */
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && in_driver && in_driver->call != XT_CALL_WAIT)
        in_driver->captured = true;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= MAX_CALLBACK_IDS)
        return;
    const CUpti_CallbackData *data = opaque;
    xt_cuda_call call = calls[id];
    bool is_capture = call == XT_CALL_BEGIN_CAPTURE || call == XT_CALL_END_CAPTURE;
    if (data->callbackSite == CUPTI_API_ENTER) {
        if (call != XT_CALL_OTHER && !is_capture)
            enter(client, call, data);
        return;
    }
    bool succeeded = *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS;
    if (call == XT_CALL_BEGIN_CAPTURE) {
        atomic_fetch_add(&open_captures, succeeded);
    } else if (call == XT_CALL_END_CAPTURE) {
        if (atomic_fetch_sub(&open_captures, 1) <= 0)
            atomic_fetch_add(&open_captures, 1);
    } else if (call != XT_CALL_OTHER) {
        leave(client, data, succeeded);
    } else if (finalizing) {
        finalizing = xt_nvidia.cuptiFinalize() != CUPTI_SUCCESS;
    }
}

static void learn_calls(void)
{
    for (uint32_t id = 1; !calls_known && id < MAX_CALLBACK_IDS; id++) {
        const char *name = NULL;
        if (xt_nvidia.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) || !name)
            continue;
        for (size_t i = 0; i < XT_LENGTH(calls_by_name); i++) {
            if (strncmp(name, calls_by_name[i].prefix, strlen(calls_by_name[i].prefix)) == 0) {
                calls[id] = (uint8_t)calls_by_name[i].call;
                break;
            }
        }
    }
    calls_known = true;
}

static uint64_t CUPTIAPI read_clock(void)
{
    return (uint64_t)xt_now_ns();
}

/* Records first, so that no launch that is followed lacks one. */
static CUptiResult enable(const xt_cuda_client *client)
{
    learn_calls();
    CUptiResult result = xt_nvidia.cuptiActivityRegisterTimestampCallback(read_clock);
    if (!result)
        result = xt_nvidia.cuptiActivityRegisterCallbacks(xt_activity_lend_buffer,
                                                          xt_activity_take_buffer);
    for (size_t i = 0; !result && i < XT_LENGTH(kinds); i++)
        result = xt_nvidia.cuptiActivityEnable(kinds[i]);
    if (!result)
        result = xt_nvidia.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    for (uint32_t id = 1; !result && id < MAX_CALLBACK_IDS; id++)
        if (calls[id] != XT_CALL_OTHER && (calls[id] != XT_CALL_WAIT || client->follows_waits))
            result = xt_nvidia.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    return result;
}

static void disable_records(void)
{
    for (size_t i = 0; i < XT_LENGTH(kinds); i++)
        xt_nvidia.cuptiActivityDisable(kinds[i]);
}

static bool explain(CUptiResult result, xt_cuda_failure *failure)
{
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ||
        result == CUPTI_ERROR_MAX_LIMIT_REACHED)
        return xt_cuda_fail(failure,
                            "another profiler is attached to this process, and CUPTI serves only "
                            "one: run without Nsight, `exectime record` or torch.profiler, which "
                            "stays attached after it has stopped");
    const char *name = "an unknown error";
    xt_nvidia.cuptiGetResultString(result, &name);
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        return xt_cuda_fail(failure,
                            "this user may not profile the GPU (%s): run as root, or load the "
                            "driver with NVreg_RestrictProfilingToAdminUsers=0",
                            name);
    return xt_cuda_fail(failure,
                        "CUPTI could not start (%s): use one that is as new as the GPU and no "
                        "newer than the driver, by naming its libcupti.so in EXECTIME_CUPTI",
                        name);
}

bool xt_cuda_attach(const xt_cuda_client *client, xt_cuda_failure *failure)
{
    xt_activity_set_client(client);
    atomic_store(&open_captures, 0);
    CUptiResult result = xt_nvidia.cuptiSubscribe(&subscriber, on_callback, (void *)client);
    if (result)
        return explain(result, failure);
    result = enable(client);
    if (!result)
        return true;
    disable_records();
    xt_nvidia.cuptiUnsubscribe(subscriber);
    return explain(result, failure);
}

/* Only this gives launches their old speed back. NVIDIA asks that it be done as a call to the
 * driver returns. */
static bool finalize(void)
{
    CUcontext context;
    if (xt_nvidia.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                      CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent))
        return false;
    finalizing = true;
    xt_nvidia.cuCtxGetCurrent(&context);
    bool done = !finalizing;
    finalizing = false;
    return done;
}

void xt_cuda_detach(void)
{
    if (xt_nvidia.cupti_version >= FIRST_CUPTI_THAT_DISABLES_AT_ONCE)
        disable_records();
    xt_cuda_collect();
    for (int i = 0; i < IDLE_POLLS && !xt_activity_is_idle(); i++) {
        nanosleep(&(struct timespec){.tv_nsec = XT_MILLISECOND}, NULL);
        xt_cuda_collect();
    }
    xt_activity_abandon("had not finished when CUPTI was detached");
    bool is_idle = xt_activity_is_idle();
    if (is_idle)
        disable_records();
    /* Finalizing waits for the device, which could take for ever, and would spoil a capture. */
    if (!is_idle || atomic_load(&open_captures) ||
        xt_nvidia.cupti_version < FIRST_CUPTI_THAT_RESTARTS || !finalize())
        xt_nvidia.cuptiUnsubscribe(subscriber);
}

void xt_cuda_collect(void)
{
    xt_nvidia.cuptiActivityFlushAll(0);
    xt_activity_settle();
}

void xt_cuda_collect_for_good(void)
{
    xt_cuda_collect();
    xt_nvidia.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    xt_activity_abandon("had not finished when the program ended");
}
