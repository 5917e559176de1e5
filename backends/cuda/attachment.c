/* Attaching CUPTI to the process, hearing of the driver's calls, and pausing it again.
 *
 * Nothing here calls cuptiFinalize, though only that gives launches all of their old speed back. It
 * crashes a process in which another thread replays a graph, and no call tells that none will. */
#include "backends/cuda/activity.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"

/* CUDA 13.0 has about 800. */
#define MAX_CALLBACK_IDS 2048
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
static bool is_subscribed;
static bool is_recording;
static size_t recorder_count; /* the client, and the listener's starts without a stop */
static _Atomic(const xt_cuda_client *) current_client;
static _Atomic(const exectime_cuda_listener *) current_listener;
static atomic_int open_captures;
static atomic_bool has_recorded_graph;
static uint64_t mark_at_stop;

static _Thread_local xt_cuda_launch *in_driver;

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
    if (moves_nothing(call, data) || (call == XT_CALL_WAIT && !client->follows_waits))
        return;
    xt_cuda_launch *launch = client->begin(call);
    if (!launch)
        return;
    launch->call = call;
    xt_activity_expect(launch, data->correlationId);
    in_driver = launch;
}

static void leave(const CUpti_CallbackData *data, bool succeeded)
{
    /* CUPTI may have been attached in the middle of this call. */
    xt_cuda_launch *launch = in_driver;
    if (!launch || launch->correlation != data->correlationId)
        return;
    in_driver = NULL;
    xt_activity_returned(launch, succeeded && !launch->captured);
    const xt_cuda_client *client = atomic_load(&current_client);
    if (succeeded && client)
        client->returned(launch, data);
    xt_cuda_launch_release(launch);
}

static void tell(exectime_cuda_event event, const CUpti_CallbackData *data)
{
    const exectime_cuda_listener *listener = atomic_load(&current_listener);
    if (listener)
        listener->called(event, data->correlationId);
}

static void on_node(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    /* A launch into a stream that is being captured only adds a node to a graph. */
    if (in_driver && in_driver->call != XT_CALL_WAIT && id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED)
        in_driver->captured = true;
    const exectime_cuda_listener *listener = atomic_load(&current_listener);
    if (!listener)
        return;
    const CUpti_GraphData *graph = data->resourceDescriptor;
    uint64_t node = 0, original = 0;
    if (!xt_nvidia.cuptiGetGraphNodeId(graph->node, &node) &&
        (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED ||
         !xt_nvidia.cuptiGetGraphNodeId(graph->originalNode, &original)))
        listener->made_node(node, original);
}

static bool is_capture(xt_cuda_call call)
{
    return call == XT_CALL_BEGIN_CAPTURE || call == XT_CALL_END_CAPTURE;
}

static void on_enter(xt_cuda_call call, const CUpti_CallbackData *data)
{
    if (call == XT_CALL_BATCH && strncmp(data->functionName, "cuGraph", strlen("cuGraph")) == 0)
        atomic_store(&has_recorded_graph, true);
    const xt_cuda_client *client = atomic_load(&current_client);
    if (client)
        enter(client, call, data);
    tell(call == XT_CALL_KERNEL ? EXECTIME_CUDA_KERNEL
         : call == XT_CALL_WAIT ? EXECTIME_CUDA_WAIT
                                : EXECTIME_CUDA_BATCH,
         data);
}

static void on_return(xt_cuda_call call, const CUpti_CallbackData *data)
{
    bool succeeded = *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS;
    if (call == XT_CALL_END_CAPTURE) {
        /* It may have begun before CUPTI was attached. */
        if (atomic_fetch_sub(&open_captures, 1) <= 0)
            atomic_fetch_add(&open_captures, 1);
        tell(EXECTIME_CUDA_CAPTURE_ENDED, data);
    } else if (call != XT_CALL_BEGIN_CAPTURE) {
        leave(data, succeeded);
        tell(succeeded ? EXECTIME_CUDA_RETURNED : EXECTIME_CUDA_FAILED, data);
    } else if (succeeded) {
        atomic_fetch_add(&open_captures, 1);
        tell(EXECTIME_CUDA_CAPTURE_BEGAN, data);
    }
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *opaque)
{
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_node(id, opaque);
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= MAX_CALLBACK_IDS || !calls[id])
        return;
    const CUpti_CallbackData *data = opaque;
    if (data->callbackSite != CUPTI_API_ENTER)
        on_return(calls[id], data);
    else if (!is_capture(calls[id]))
        on_enter(calls[id], data);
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

static CUptiResult hear_calls(bool captures, bool on)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (uint32_t id = 1; !result && id < MAX_CALLBACK_IDS; id++)
        if (calls[id] != XT_CALL_OTHER && is_capture(calls[id]) == captures)
            result = xt_nvidia.cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    return result;
}

static void disable_records(void)
{
    for (size_t i = 0; i < XT_LENGTH(kinds); i++)
        xt_nvidia.cuptiActivityDisable(kinds[i]);
    is_recording = false;
}

static bool is_idle(void)
{
    exectime_cuda_progress progress = xt_activity_progress();
    return progress.collected == progress.mark;
}

static bool can_start_recording(void)
{
    return is_recording || !atomic_load(&open_captures);
}

/* Each time, since another profiler may have put its own there. But registering spoils the times of
 * the records that CUPTI still holds. */
static CUptiResult register_callbacks(void)
{
    if (!is_idle())
        return CUPTI_SUCCESS;
    CUptiResult result = xt_nvidia.cuptiActivityRegisterTimestampCallback(read_clock);
    return result ? result
                  : xt_nvidia.cuptiActivityRegisterCallbacks(xt_activity_lend_buffer,
                                                             xt_activity_take_buffer);
}

/* Records first, so that no launch that is followed lacks one. */
static CUptiResult start_recording(void)
{
    CUptiResult result = CUPTI_SUCCESS;
    if (!is_recording) {
        result = register_callbacks();
        for (size_t i = 0; !result && i < XT_LENGTH(kinds); i++)
            result = xt_nvidia.cuptiActivityEnable(kinds[i]);
        is_recording = true;
    }
    if (!result && !recorder_count)
        result = hear_calls(false, true);
    if (result)
        disable_records();
    recorder_count += !result;
    return result;
}

/* Otherwise recording goes on until a later call. An older CUPTI would wait for the kernels that
 * are running, which may never end. And a graph that was once recorded goes on writing times: a
 * replay that is not recorded would stretch the kernels of records that CUPTI still holds. */
static void disable_records_if_harmless(void)
{
    if (recorder_count || !is_recording)
        return;
    bool is_old = xt_nvidia.cupti_version < FIRST_CUPTI_THAT_DISABLES_AT_ONCE;
    if (is_old || atomic_load(&has_recorded_graph)) {
        xt_cuda_collect();
        if (is_old ? !is_idle() || atomic_load(&open_captures)
                   : xt_activity_progress().collected < mark_at_stop)
            return;
    }
    disable_records();
}

void xt_cuda_stop_recording(void)
{
    if (recorder_count && --recorder_count == 0) {
        hear_calls(false, false);
        mark_at_stop = xt_activity_progress().mark;
    }
    disable_records_if_harmless();
}

bool xt_cuda_is_recording(void)
{
    disable_records_if_harmless();
    return is_recording;
}

bool xt_cuda_start_recording(void)
{
    return is_subscribed && can_start_recording() && !start_recording();
}

static bool explain(CUptiResult result, xt_cuda_failure *failure)
{
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ||
        result == CUPTI_ERROR_MAX_LIMIT_REACHED)
        return xt_cuda_fail(failure,
                            "another profiler is attached to this process, and does not share "
                            "CUPTI: run without Nsight, `exectime record` or torch.profiler, which "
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

static void unsubscribe_if_unused(void)
{
    if (is_subscribed && !atomic_load(&current_client) && !atomic_load(&current_listener)) {
        xt_nvidia.cuptiUnsubscribe(subscriber);
        is_subscribed = false;
        recorder_count = 0;
        mark_at_stop = 0;
        disable_records_if_harmless();
        /* Another profiler may change what is enabled before the next start. */
        is_recording = false;
    }
}

static CUptiResult subscribe(void)
{
    if (is_subscribed)
        return CUPTI_SUCCESS;
    learn_calls();
    xt_activity_write_off_buffers();
    atomic_store(&open_captures, 0);
    CUptiResult result = xt_nvidia.cuptiSubscribe(&subscriber, on_callback, NULL);
    is_subscribed = !result;
    if (!result)
        result = xt_nvidia.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    if (!result)
        result = xt_nvidia.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
    return result ? result : hear_calls(true, true);
}

bool xt_cuda_attach(const xt_cuda_client *client, xt_cuda_failure *failure)
{
    xt_activity_set_client(client);
    CUptiResult result = subscribe();
    if (!result)
        result = start_recording();
    if (!result)
        atomic_store(&current_client, client);
    unsubscribe_if_unused();
    return !result || explain(result, failure);
}

void xt_cuda_detach(void)
{
    atomic_store(&current_client, NULL);
    xt_cuda_stop_recording();
    xt_cuda_collect();
    for (int i = 0; i < IDLE_POLLS && !is_idle(); i++) {
        nanosleep(&(struct timespec){.tv_nsec = XT_MILLISECOND}, NULL);
        xt_cuda_collect();
    }
    xt_activity_abandon("had not finished when CUPTI was detached");
    unsubscribe_if_unused();
}

bool xt_cuda_listen(const exectime_cuda_listener *listener, xt_activity_reader *ran,
                    xt_cuda_failure *failure)
{
    CUptiResult result = listener ? subscribe() : CUPTI_SUCCESS;
    /* A trial, so that a refusal comes now and with its cause. */
    if (listener && !result && can_start_recording() && !(result = start_recording()))
        xt_cuda_stop_recording();
    xt_activity_set_reader(listener && !result ? ran : NULL);
    atomic_store(&current_listener, result ? NULL : listener);
    unsubscribe_if_unused();
    return !result || explain(result, failure);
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
