/* The CUDA backend, in libexectime-cuda. It loads the driver and CUPTI (12 or 13) when the first
 * backend is made, so a program that links it starts on any machine. */
#ifndef EXECTIME_CUDA_H
#define EXECTIME_CUDA_H

#include <exectime/backend.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A backend whose device is the GPU of that ordinal. An op's time is the sum of the kernels, copies
 * and fills that its thread launches between begin and end: on any stream, inside any library, and
 * in graphs. A NULL id means "cuda".
 *
 * CUPTI records launches until the last such backend is gone. Fails with
 * EXECTIME_ERROR_TIMER, naming the fix, if there is no driver or no CUPTI, or if another profiler
 * is attached. Any thread may call it. Free the backend with exectime_backend_free. */
EXECTIME_API exectime_status *exectime_cuda_backend_new(const char *id, int device,
                                                        exectime_backend **backend);

/* Recording slows every launch, timed or not. A program that times one run in hundreds can pause it
 * in between, for all of its backends: wait for the device, flush the profiler, and detach. Ops
 * that are unfinished then, or begin while it is detached, are counted as untrusted. Attaching
 * fails as making a backend does. */
EXECTIME_API void exectime_cuda_detach(void);
EXECTIME_API exectime_status *exectime_cuda_attach(void);

/* The rest is for a profiler that keeps its own account of ops, as exectime.torch does. */

typedef enum exectime_cuda_event {
    EXECTIME_CUDA_KERNEL, /* a launch that gives exactly one command */
    EXECTIME_CUDA_BATCH,  /* a graph, a copy or a fill, which gives any number */
    EXECTIME_CUDA_WAIT,
    EXECTIME_CUDA_RETURNED, /* the thread's call of those three has ended */
    EXECTIME_CUDA_FAILED,
    EXECTIME_CUDA_CAPTURE_BEGAN,
    EXECTIME_CUDA_CAPTURE_ENDED
} exectime_cuda_event;

/* A kernel, copy or fill that ran. */
typedef struct exectime_cuda_command {
    uint32_t launch;
    uint64_t graph_node;      /* 0 outside graphs */
    int64_t start_ns, end_ns; /* on CLOCK_MONOTONIC; both 0 if CUPTI gave no valid times */
    int device;               /* -1 for a copy from the host */
    int to;                   /* where a copy ends, -1 for the host; else `device` */
    uint64_t bytes;           /* copied or filled */
    const char *name;         /* valid for good, and the same pointer for the same kernel */
} exectime_cuda_command;

/* None of these may call CUDA. All but `ran` come on the thread that calls the driver. Captures and
 * nodes are always told, and the rest only while recording. */
typedef struct exectime_cuda_listener {
    void (*called)(exectime_cuda_event event, uint32_t launch);
    /* A graph has a new node. `original` is 0 unless it is a copy of another. */
    void (*made_node)(uint64_t node, uint64_t original);
    void (*ran)(const exectime_cuda_command *command);
} exectime_cuda_listener;

/* A process has one listener, which must stay valid for good. NULL ends listening. */
EXECTIME_API exectime_status *exectime_cuda_listen(const exectime_cuda_listener *listener);

/* Recording lasts until each start has had its stop. It returns false, and does not start, while a
 * graph is being captured. */
EXECTIME_API bool exectime_cuda_start_recording(void);
EXECTIME_API void exectime_cuda_stop_recording(void);
/* A stop may have to be put off until the GPU has caught up, so this tries again first. */
EXECTIME_API bool exectime_cuda_is_recording(void);

/* Take a mark after some launches. Their commands have all come once `collected` has reached it. */
typedef struct exectime_cuda_progress {
    uint64_t mark;
    uint64_t collected;
    uint64_t losses; /* grows when CUPTI drops records */
} exectime_cuda_progress;

/* With `collect`, it first asks for the commands that have finished. It never waits for a GPU. */
EXECTIME_API exectime_cuda_progress exectime_cuda_get_progress(bool collect);

#ifdef __cplusplus
}
#endif

#endif
