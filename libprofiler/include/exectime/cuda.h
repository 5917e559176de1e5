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
 * CUPTI is attached to the process until the last such backend is gone. Fails with
 * EXECTIME_ERROR_TIMER, naming the fix, if there is no driver or no CUPTI, or if another profiler
 * is attached. Any thread may call it. Free the backend with exectime_backend_free. */
EXECTIME_API exectime_status *exectime_cuda_backend_new(const char *id, int device,
                                                        exectime_backend **backend);

/* An attached CUPTI slows every launch, timed or not. A program that times one run in hundreds can
 * let go of it in between, for all of its backends: wait for the device, flush the profiler, and
 * detach. Ops that are unfinished then, or begin while it is detached, are counted as untrusted.
 * Attaching takes some tens of milliseconds, and fails as making a backend does. */
EXECTIME_API void exectime_cuda_detach(void);
EXECTIME_API exectime_status *exectime_cuda_attach(void);

/* How many launches the calling thread has made inside ops. An executor whose ops may launch
 * nothing can compare it at begin and end, and cancel those. */
EXECTIME_API uint64_t exectime_cuda_launch_count(void);

#ifdef __cplusplus
}
#endif

#endif
