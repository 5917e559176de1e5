/* A driver and a CUPTI in one library. A kernel takes as many nanoseconds as its first argument
 * says, on the host's clock. As with the real one, a buffer comes back only when all of its
 * records are whole. The variable FAKE_CUDA, which is read at each use, names a misbehaviour. */
#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_IDS 1024
#define MAX_BUFFERS 16384
#define MAX_NODES 4096
#define COPY_NS 5000

typedef union record {
    CUpti_ActivityKind kind;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemset4 fill;
} record;

typedef struct command {
    CUpti_ActivityKind kind;
    const char *name;
    uint64_t ns, bytes;
    uint8_t direction;
    uint64_t node;
} command;

struct CUgraph_st {
    command nodes[MAX_NODES];
    size_t count;
};

struct CUevent_st {
    uint64_t ns;
};

struct CUstream_st {
    uint64_t busy_until;
    CUgraph capturing;
};

typedef struct buffer {
    uint8_t *bytes;
    size_t size, used;
    uint64_t whole_at;
} buffer;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
static struct CUstream_st streams[64];
static struct CUgraph_st graphs[32];
static size_t stream_count = 1, graph_count, buffer_count, dropped;
static buffer buffers[MAX_BUFFERS];
static atomic_uint correlation, node_count;
static _Atomic(CUpti_CallbackFunc) subscriber;
static void *subscriber_user;
static atomic_bool hears[MAX_IDS], hears_nodes, records[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;

int fake_cuda_finalizations;
atomic_int fake_cuda_records;

static bool is(const char *misbehaviour)
{
    const char *chosen = getenv("FAKE_CUDA");
    return chosen && strcmp(chosen, misbehaviour) == 0;
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static record *make_record(uint64_t end)
{
    buffer *last = buffer_count ? &buffers[buffer_count - 1] : NULL;
    bool drops = is("drop");
    if (!drops && (!last || last->used + sizeof(record) > last->size)) {
        size_t most;
        last = &buffers[buffer_count];
        *last = (buffer){0};
        request(&last->bytes, &last->size, &most);
        buffer_count += last->bytes != NULL;
    }
    if (drops || !last->bytes) {
        dropped++;
        return NULL;
    }
    last->whole_at = end > last->whole_at ? end : last->whole_at;
    last->used += sizeof(record);
    return memset(last->bytes + last->used - sizeof(record), 0, sizeof(record));
}

#define STAMPED                                                                                    \
    .kind = what->kind, .start = start, .end = end, .correlationId = id,                           \
    .streamId = (uint32_t)(stream - streams), .graphNodeId = what->node

static void run(CUstream stream, const command *what, uint32_t id)
{
    pthread_mutex_lock(&mutex);
    uint64_t start = now() > stream->busy_until ? now() : stream->busy_until;
    uint64_t end = stream->busy_until = start + what->ns;
    record *made = records[what->kind] && !is("vanish") ? make_record(end) : NULL;
    fake_cuda_records += made != NULL;
    /* As with the real one, a replay that is not recorded stretches the graph's last records. */
    for (size_t i = 0; what->node && !records[what->kind] && i < buffer_count; i++)
        for (record *at = (record *)buffers[i].bytes;
             (uint8_t *)at < buffers[i].bytes + buffers[i].used; at++)
            if (at->kind == what->kind && what->name && at->kernel.graphNodeId == what->node)
                buffers[i].whole_at = at->kernel.end = end;
    if (is("no-times"))
        start = end = 0;
    if (is("backwards"))
        end = start - 1;
    if (made && what->name)
        made->kernel =
            (CUpti_ActivityKernel9){STAMPED,    .name = what->name, .gridX = 1,  .gridY = 1,
                                    .gridZ = 1, .blockX = 32,       .blockY = 1, .blockZ = 1};
    else if (made && what->direction)
        made->copy =
            (CUpti_ActivityMemcpy5){STAMPED, .bytes = what->bytes, .copyKind = what->direction};
    else if (made)
        made->fill = (CUpti_ActivityMemset4){STAMPED, .bytes = what->bytes};
    pthread_mutex_unlock(&mutex);
}

static uint64_t busy_until(CUstream stream)
{
    pthread_mutex_lock(&mutex);
    uint64_t until = stream->busy_until;
    pthread_mutex_unlock(&mutex);
    return until;
}

/* clang-format off */
#define CALLS(F)                                                                                   \
    F(cuLaunchKernel) F(cuGraphLaunch) F(cuMemcpyHtoD_v2) F(cuMemcpyDtoH_v2) F(cuMemsetD8_v2)      \
    F(cuStreamSynchronize) F(cuStreamBeginCapture_v2) F(cuStreamEndCapture) F(cuCtxGetCurrent)
/* clang-format on */
#define NAME(call) [CUPTI_DRIVER_TRACE_CBID_##call] = #call,
static const char *const names[MAX_IDS] = {CALLS(NAME)};

static void add_node(CUgraph graph, const command *what, const command *original)
{
    command *node = &graph->nodes[graph->count++];
    *node = *what;
    node->node = ++node_count;
    CUpti_GraphData made = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
    CUpti_CallbackFunc told = hears_nodes ? subscriber : NULL;
    if (told)
        told(subscriber_user, CUPTI_CB_DOMAIN_RESOURCE,
             original ? CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED
                      : CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
             &(CUpti_ResourceData){.resourceDescriptor = &made});
}

/* The graph that runs has nodes of its own. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags)
{
    CUgraph copy = &graphs[graph_count++];
    for (size_t i = 0; i < graph->count; i++)
        add_node(copy, &graph->nodes[i], &graph->nodes[i]);
    *ready = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

/* An event is the time at which its stream gets to it. */
CUresult cuEventRecord(CUevent event, CUstream stream)
{
    uint64_t until = busy_until(stream ? stream : streams);
    event->ns = until > now() ? until : now();
    return CUDA_SUCCESS;
}

/* One call of the driver: its commands, and a wait for the stream, between the two callbacks. */
static CUresult call(CUpti_CallbackId id, CUstream stream, const command *commands, size_t count,
                     bool waits)
{
    stream = stream ? stream : streams;
    CUresult result = count && is("launch-fails") ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    /* Of a copy's or a fill's parameters, the third is its size. */
    size_t parameters[] = {1, 1, count ? (size_t)commands->bytes : 0};
    CUpti_CallbackData data = {.functionName = names[id],
                               .functionParams = parameters,
                               .functionReturnValue = &result,
                               .symbolName = count ? commands->name : NULL,
                               .context = (CUcontext)streams,
                               .correlationId = ++correlation};
    CUpti_CallbackFunc told = hears[id] ? subscriber : NULL;
    if (told)
        told(subscriber_user, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    for (size_t i = 0; !result && i < count; i++) {
        if (!stream->capturing) {
            run(stream, &commands[i], data.correlationId);
            continue;
        }
        add_node(stream->capturing, &commands[i], NULL);
    }
    while (waits && now() < busy_until(stream))
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    if (is("eager"))
        cuptiActivityFlushAll(0);
    data.callbackSite = CUPTI_API_EXIT;
    if (told)
        told(subscriber_user, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    return result;
}

#define CALL(name, ...) call(CUPTI_DRIVER_TRACE_CBID_##name, __VA_ARGS__)
/* A function that does only this. */
#define DOES(...)                                                                                  \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        return 0;                                                                                  \
    }

CUresult cuInit(unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *address = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
    int (*inject)(void);
    memcpy(&inject, &address, sizeof address);
    if (inject)
        inject();
    return is("no-gpu") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

/* clang-format off */
CUresult cuDriverGetVersion(int *version) DOES(*version = is("old-driver") ? 11080 : 13000)
CUresult cuDeviceGetCount(int *count) DOES(*count = 1)
CUresult cuDeviceGet(CUdevice *device, int ordinal) { *device = ordinal; return ordinal ? CUDA_ERROR_INVALID_DEVICE : 0; }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) DOES(snprintf(name, (size_t)size, "Fake GPU"))
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) DOES(*context = NULL)
CUresult cuCtxSetCurrent(CUcontext context) DOES()
CUresult cuCtxGetCurrent(CUcontext *context) DOES(*context = NULL, CALL(cuCtxGetCurrent, NULL, NULL, 0, false))
CUresult cuModuleLoadData(CUmodule *module, const void *image) DOES(*module = NULL)
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) DOES(*function = (CUfunction)name)
CUresult cuMemAlloc(CUdeviceptr *memory, size_t bytes) DOES(*memory = 1)
CUresult cuStreamCreate(CUstream *stream, unsigned flags) DOES(*stream = &streams[stream_count++])
CUresult cuStreamQuery(CUstream stream) { return now() < busy_until(stream) ? CUDA_ERROR_NOT_READY : 0; }
CUresult cuStreamSynchronize(CUstream stream) { return CALL(cuStreamSynchronize, stream, NULL, 0, true); }
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) DOES((stream ? stream : streams)->capturing = &graphs[graph_count++], CALL(cuStreamBeginCapture_v2, stream, NULL, 0, false))
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) DOES(stream = stream ? stream : streams, *graph = stream->capturing, stream->capturing = NULL, CALL(cuStreamEndCapture, stream, NULL, 0, false))
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) DOES(*status = (stream ? stream : streams)->capturing != NULL)
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) DOES()
CUresult cuEventCreate(CUevent *event, unsigned flags) DOES(*event = calloc(1, sizeof **event))
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *ms, CUevent first, CUevent last);
CUresult cuEventElapsedTime(float *ms, CUevent first, CUevent last) { *ms = (float)(last->ns - first->ns) / 1e6F; return now() < last->ns ? CUDA_ERROR_NOT_READY : 0; }
CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) { return CALL(cuGraphLaunch, stream, ((CUgraph)ready)->nodes, ((CUgraph)ready)->count, false); }

CUptiResult cuptiGetVersion(uint32_t *version) DOES(*version = is("cupti-14") ? 140000 : is("cupti-12.1") ? 19 : 130001)
CUptiResult cuptiGetResultString(CUptiResult result, const char **text) DOES(*text = "CUPTI_ERROR_FAKE")
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) DOES(*name = id < MAX_IDS ? names[id] : NULL)
CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id) DOES(*(domain == CUPTI_CB_DOMAIN_RESOURCE ? &hears_nodes : &hears[id]) = enable)
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { records[kind] = true; return is("unprivileged") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : 0; }
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc asks, CUpti_BuffersCallbackCompleteFunc gives) DOES(request = asks, complete = gives)
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) DOES(records[kind] = false)
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) DOES(*id = ((command *)node)->node)
CUptiResult cuptiFinalize(void) DOES(fake_cuda_finalizations++, cuptiUnsubscribe(NULL))
    /* clang-format on */

    CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                            CUstream stream, void **arguments, void **extra)
{
    command kernel = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, (const char *)function,
                      .ns = *(uint64_t *)arguments[0]};
    return CALL(cuLaunchKernel, stream, &kernel, 1, false);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes)
{
    command copy = {CUPTI_ACTIVITY_KIND_MEMCPY,      NULL, COPY_NS, bytes,
                    CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 0};
    return CALL(cuMemcpyHtoD_v2, NULL, &copy, bytes > 0, true);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes)
{
    command copy = {CUPTI_ACTIVITY_KIND_MEMCPY,      NULL, COPY_NS, bytes,
                    CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 0};
    return CALL(cuMemcpyDtoH_v2, NULL, &copy, bytes > 0, true);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t bytes)
{
    command fill = {CUPTI_ACTIVITY_KIND_MEMSET, NULL, COPY_NS, bytes, 0, 0};
    return CALL(cuMemsetD8_v2, NULL, &fill, 1, false);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *user)
{
    if (subscriber || is("other-profiler"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber_user = user;
    subscriber = callback;
    return CUPTI_SUCCESS;
}

/* As the real one does, it loses the times of the kernels that it has not delivered. */
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < buffer_count; i++)
        for (record *at = (record *)buffers[i].bytes;
             (uint8_t *)at < buffers[i].bytes + buffers[i].used; at++)
            if (at->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
                at->kernel.start = at->kernel.end = 0;
    pthread_mutex_unlock(&mutex);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    subscriber = (CUpti_CallbackFunc)0;
    for (size_t i = 0; i < MAX_IDS; i++)
        hears[i] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t used, CUpti_Activity **next)
{
    uint8_t *at = *next ? (uint8_t *)*next + sizeof(record) : bytes;
    *next = (CUpti_Activity *)at;
    if (at != bytes && is("damaged"))
        return CUPTI_ERROR_INVALID_KIND;
    return at < bytes + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    pthread_mutex_lock(&mutex);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&mutex);
    return CUPTI_SUCCESS;
}

/* The newest first, since nothing promises an order. */
static bool take_buffer(bool forced, buffer *taken)
{
    pthread_mutex_lock(&mutex);
    size_t place = buffer_count;
    while (place && !forced && buffers[place - 1].whole_at > now())
        place--;
    if (place) {
        *taken = buffers[place - 1];
        memmove(&buffers[place - 1], &buffers[place], (buffer_count-- - place) * sizeof *buffers);
    }
    pthread_mutex_unlock(&mutex);
    return place;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    pthread_mutex_lock(&flushing);
    for (buffer taken; take_buffer(flag, &taken);) {
        for (record *at = (record *)taken.bytes; (uint8_t *)at < taken.bytes + taken.used; at++)
            if (at->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && at->kernel.end > now())
                at->kernel.start = at->kernel.end = 0;
        complete(NULL, 0, taken.bytes, taken.size, taken.used);
    }
    pthread_mutex_unlock(&flushing);
    return CUPTI_SUCCESS;
}
