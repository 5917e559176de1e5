/* CUPTI puts a launch's records into a buffer during the call, fills in their times later, and
 * gives a buffer back only when all of its records are whole. So once every buffer that was out
 * when a call returned is back, that launch has had all its records. This is how a graph is known
 * to be over, and a record to be lost, without an event or any other call to CUDA. */
#include "backends/cuda/activity.h"
#include "libprofiler/base/thread.h"

#include <utlist.h>

/* About 300 kernels: a busy device's records only come when their buffer is full. */
#define BUFFER_BYTES (64 << 10)
/* Past this, CUPTI drops records and counts them. */
#define MAX_BUFFERS 4096
/* Asking malloc for so large a block makes it sort all of the program's small ones. */
#define MAX_SPARE_BUFFERS 8
/* A kernel that never ends holds its buffer, and so every later copy, for ever. */
#define MAX_LATER_LAUNCHES (1 << 19)

typedef struct buffer {
    struct buffer *prev, *next;
    uint64_t number;
    _Alignas(16) uint8_t bytes[BUFFER_BYTES];
} buffer;

static xt_mutex mutex = XT_MUTEX_INIT; /* guards all of these */
static const xt_cuda_client *client;
static xt_cuda_launch *launches; /* by correlation, oldest first */
static buffer *lent;             /* oldest first */
static buffer *spares[MAX_SPARE_BUFFERS];
static size_t spare_count;
static size_t lent_count;
static uint64_t buffer_count;
static uint64_t written_off; /* the newest such buffer */
static uint64_t return_count;
static uint64_t drop_count;

void xt_activity_set_client(const xt_cuda_client *given)
{
    xt_mutex_lock(&mutex);
    client = given;
    xt_mutex_unlock(&mutex);
}

static _Atomic(xt_activity_reader *) reader;

void xt_activity_set_reader(xt_activity_reader *given)
{
    atomic_store(&reader, given);
}

static void finish(xt_cuda_launch *launch, const char *fault)
{
    HASH_DEL(launches, launch);
    launch->hh.tbl = NULL;
    launch->fault = launch->fault ? launch->fault : fault;
    client->finished(launch);
    xt_cuda_launch_release(launch);
}

void xt_activity_expect(xt_cuda_launch *launch, uint32_t correlation)
{
    launch->correlation = correlation;
    xt_mutex_lock(&mutex);
    launch->drops_before = drop_count;
    HASH_ADD_BYHASHVALUE(hh, launches, correlation, sizeof correlation, correlation, launch);
    atomic_init(&launch->holders, XT_HASH_ADDED(launch) ? 2 : 1);
    if (!XT_HASH_ADDED(launch)) {
        launch->fault = "could not be followed, for lack of memory";
        client->finished(launch);
    }
    xt_mutex_unlock(&mutex);
}

void xt_activity_returned(xt_cuda_launch *launch, bool ran)
{
    xt_mutex_lock(&mutex);
    launch->return_number = ++return_count;
    launch->newest_buffer = buffer_count;
    if (!ran && launch->hh.tbl)
        finish(launch, launch->captured
                           ? "went into a graph that was being captured, and did not run"
                           : NULL);
    xt_mutex_unlock(&mutex);
}

void CUPTIAPI xt_activity_lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    xt_mutex_lock(&mutex);
    buffer *made = spare_count ? spares[--spare_count] : NULL;
    if (!made && lent_count < MAX_BUFFERS)
        made = malloc(sizeof *made);
    if (made) {
        made->number = ++buffer_count;
        DL_APPEND(lent, made);
        lent_count++;
    }
    xt_mutex_unlock(&mutex);
    *bytes = made ? made->bytes : NULL;
    *size = made ? BUFFER_BYTES : 0;
    *most_records = 0;
}

#define COMMAND(what, from)                                                                        \
    .kind = (what), .start_ns = (from)->start, .end_ns = (from)->end, .device = (from)->deviceId,  \
    .stream = (from)->streamId, .graph_node = (from)->graphNodeId

/* Each release has new structs, but from 12.0 to 13.5 they all begin as these do. */
static bool read_record(const CUpti_Activity *record, xt_cuda_command *command,
                        uint32_t *correlation)
{
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        *command = (xt_cuda_command){COMMAND(XT_CUDA_KERNEL, kernel), .symbol = kernel->name,
                                     .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
                                     .block = {kernel->blockX, kernel->blockY, kernel->blockZ}};
        *correlation = kernel->correlationId;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        const CUpti_ActivityMemcpy5 *copy = (const void *)record;
        *command = (xt_cuda_command){COMMAND(XT_CUDA_COPY, copy), .bytes = copy->bytes,
                                     .direction = copy->copyKind, .to_device = copy->deviceId};
        *correlation = copy->correlationId;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        const CUpti_ActivityMemcpyPtoP4 *copy = (const void *)record;
        *command = (xt_cuda_command){COMMAND(XT_CUDA_COPY, copy), .bytes = copy->bytes,
                                     .direction = copy->copyKind, .to_device = copy->dstDeviceId};
        command->device = copy->srcDeviceId;
        *correlation = copy->correlationId;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        const CUpti_ActivityMemset4 *fill = (const void *)record;
        *command = (xt_cuda_command){COMMAND(XT_CUDA_FILL, fill), .bytes = fill->bytes};
        *correlation = fill->correlationId;
    } else {
        return false;
    }
    return true;
}

static void deliver(const xt_cuda_command *command, uint32_t correlation)
{
    xt_cuda_launch *launch;
    HASH_FIND_BYHASHVALUE(hh, launches, &correlation, sizeof correlation, correlation, launch);
    if (!launch)
        return;
    launch->has_record = true;
    if (!command->start_ns || command->end_ns < command->start_ns || command->end_ns > INT64_MAX)
        launch->fault = "got no valid times from CUPTI";
    else
        client->ran(launch, command);
    if (launch->call == XT_CALL_KERNEL)
        finish(launch, NULL);
}

void CUPTIAPI xt_activity_take_buffer(CUcontext context, uint32_t stream, uint8_t *bytes,
                                      size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    /* CUPTI holds its own locks when it asks for a buffer, so it is never called under ours. */
    for (CUpti_Activity *record = NULL;
         used && !(result = xt_nvidia.cuptiActivityGetNextRecord(bytes, used, &record));) {
        xt_cuda_command command;
        uint32_t correlation;
        if (!read_record(record, &command, &correlation))
            continue;
        xt_activity_reader *read = atomic_load(&reader);
        if (read)
            read(&command, correlation);
        xt_mutex_lock(&mutex);
        deliver(&command, correlation);
        xt_mutex_unlock(&mutex);
    }
    xt_mutex_lock(&mutex);
    drop_count += result != CUPTI_ERROR_MAX_LIMIT_REACHED;
    /* It may be one that an earlier profiler left with CUPTI. */
    buffer *ours = lent;
    while (ours && ours->bytes != bytes)
        ours = ours->next;
    if (ours) {
        DL_DELETE(lent, ours);
        lent_count--;
    }
    if (ours && spare_count < MAX_SPARE_BUFFERS) {
        spares[spare_count++] = ours;
        ours = NULL;
    }
    xt_mutex_unlock(&mutex);
    free(ours);
    xt_activity_settle();
}

static const char *fault_when_over(const xt_cuda_launch *launch)
{
    if (launch->call == XT_CALL_WAIT)
        return NULL;
    if (launch->drops_before != drop_count)
        return "lost records that CUPTI dropped";
    return launch->has_record ? NULL : "got no record from CUPTI";
}

void xt_activity_settle(void)
{
    /* Only the drops of calls that have returned by now are sure to be in the count below. */
    xt_mutex_lock(&mutex);
    uint64_t last_return = return_count;
    xt_mutex_unlock(&mutex);
    size_t dropped = 0;
    xt_nvidia.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);

    xt_mutex_lock(&mutex);
    drop_count += dropped;
    xt_cuda_launch *launch, *next;
    HASH_ITER (hh, launches, launch, next) {
        if (!launch->return_number)
            continue;
        if (launch->return_number > last_return)
            break;
        if (!lent || lent->number > launch->newest_buffer)
            finish(launch, fault_when_over(launch));
        else if (last_return - launch->return_number > MAX_LATER_LAUNCHES)
            finish(launch, "had not finished after half a million later launches");
        else
            break;
    }
    xt_mutex_unlock(&mutex);
}

void xt_activity_abandon(const char *fault)
{
    xt_mutex_lock(&mutex);
    while (launches)
        finish(launches, fault);
    xt_mutex_unlock(&mutex);
}

exectime_cuda_progress xt_activity_progress(void)
{
    xt_mutex_lock(&mutex);
    const buffer *oldest = lent;
    while (oldest && oldest->number <= written_off)
        oldest = oldest->next;
    exectime_cuda_progress progress = {buffer_count, oldest ? oldest->number - 1 : buffer_count,
                                       drop_count};
    xt_mutex_unlock(&mutex);
    return progress;
}

void xt_activity_write_off_buffers(void)
{
    xt_mutex_lock(&mutex);
    written_off = buffer_count;
    xt_mutex_unlock(&mutex);
}
