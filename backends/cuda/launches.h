/* Follows each launch from the driver's call to CUPTI's records of it, for one client in the
 * process: the timer, or the module of `exectime record`. A listener may hear of the same calls and
 * records. It needs only libc. */
#ifndef XT_CUDA_LAUNCHES_H
#define XT_CUDA_LAUNCHES_H

#include "backends/cuda/libraries.h"
#include "libprofiler/base/hash.h"

#include <exectime/cuda.h>

#include <stdatomic.h>

typedef enum xt_cuda_call {
    XT_CALL_OTHER,
    XT_CALL_KERNEL, /* gives exactly one record */
    XT_CALL_BATCH,  /* a graph, a copy or a fill, which gives at least one */
    XT_CALL_LINEAR, /* as a batch, but gives none if its third parameter, a size, is 0 */
    XT_CALL_WAIT,
    XT_CALL_BEGIN_CAPTURE,
    XT_CALL_END_CAPTURE
} xt_cuda_call;

/* A client's own launch begins with this, and is one block for free(). */
typedef struct xt_cuda_launch {
    atomic_int holders;
    xt_cuda_call call;
    /* Static, and completes "a command ..." and "they ...". Read it once it has finished. */
    const char *fault;
    bool captured;                   /* into a graph, so that nothing ran */
    struct xt_cuda_launch *follower; /* the client's; this launch holds it */

    /* These belong to activity.c. */
    UT_hash_handle hh;
    uint32_t correlation;
    bool has_record;
    uint64_t return_number; /* 0 while the call is in the driver */
    uint64_t newest_buffer; /* when it returned */
    uint64_t drops_before;
} xt_cuda_launch;

/* A kernel, copy or fill that ran. Times are on CLOCK_MONOTONIC. */
typedef struct xt_cuda_command {
    enum { XT_CUDA_KERNEL, XT_CUDA_COPY, XT_CUDA_FILL } kind;
    uint64_t start_ns, end_ns;
    uint32_t device, stream;
    const char *symbol; /* a kernel's, mangled */
    int32_t grid[3], block[3];
    uint64_t bytes; /* copied or filled */
    CUpti_ActivityMemcpyKind direction;
    uint32_t to_device;
    uint64_t graph_node; /* 0 outside graphs */
} xt_cuda_command;

typedef struct xt_cuda_client {
    /* On the calling thread, before the call: a zeroed launch, or NULL to ignore it. */
    xt_cuda_launch *(*begin)(xt_cuda_call call);
    /* On the calling thread, after a call that succeeded. It may have finished already. */
    void (*returned)(xt_cuda_launch *launch, const CUpti_CallbackData *call);
    /* These two come from any thread, one at a time, and must not call CUDA. */
    void (*ran)(xt_cuda_launch *launch, const xt_cuda_command *command);
    void (*finished)(xt_cuda_launch *launch);
    bool follows_waits;
} xt_cuda_client;

static inline void xt_cuda_launch_release(xt_cuda_launch *launch)
{
    while (launch && atomic_fetch_sub(&launch->holders, 1) == 1) {
        xt_cuda_launch *follower = launch->follower;
        free(launch);
        launch = follower;
    }
}

/* attachment.c. One thread at a time may call these, after xt_cuda_load, and never from within a
 * call to CUDA but for attaching in an injection. */

bool xt_cuda_attach(const xt_cuda_client *client, xt_cuda_failure *failure);
/* Launches that have not finished get a fault. */
void xt_cuda_detach(void);
/* As in exectime/cuda.h. `ran` gets every record. */
bool xt_cuda_listen(const exectime_cuda_listener *listener,
                    void (*ran)(const xt_cuda_command *command, uint32_t correlation),
                    xt_cuda_failure *failure);
bool xt_cuda_start_recording(void);
void xt_cuda_stop_recording(void);
bool xt_cuda_is_recording(void);

/* Any thread may call these two. */

/* Takes the records that are ready, without waiting for the device. */
void xt_cuda_collect(void);
/* At exit: also those that share a buffer with an unfinished one. */
void xt_cuda_collect_for_good(void);

#endif
