/* The OpenCL backend, in libexectime-opencl. That library does not link libOpenCL.
 *
 * An op's time is the sum of END - START over the commands that its thread enqueues between begin
 * and end, on any queue, and over the events that are credited to it. Until one of a backend's ops
 * has had a command, its ops get no time, and a flush says so. Measuring fails likewise. */
#ifndef EXECTIME_OPENCL_H
#define EXECTIME_OPENCL_H

#include <exectime/backend.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a cl_command_queue points to. Naming it here leaves the choice of OpenCL headers, and of
 * their version, to the program. */
struct _cl_command_queue; /* NOLINT(bugprone-reserved-identifier): the name is OpenCL's */

/* For a program that calls OpenCL through an ICD loader: a backend whose device is the queue's. A
 * NULL id means "opencl".
 *
 * The first call hooks the enqueue functions of every platform, for the life of the process. The
 * hook only passes calls on while no op is open on their thread.
 *
 * Fails with EXECTIME_ERROR_TIMER if the queue was made without CL_QUEUE_PROFILING_ENABLE, or if a
 * test call does not reach the hook. Any thread may call it. The queue is not retained. Free the
 * backend with exectime_backend_free. */
EXECTIME_API exectime_status *exectime_opencl_backend_new(const char *id,
                                                          struct _cl_command_queue *queue,
                                                          exectime_backend **backend);

/* Gives an OpenCL library's function of that name, or NULL if it has none. dlsym is one, with what
 * dlopen returned as `library`. It is called only during the call that it is passed to. */
typedef void *(*exectime_opencl_lookup_fn)(void *library, const char *name);

/* For a runtime that keeps its own table of OpenCL functions: what to put there in place of
 * lookup(library, name). An enqueue function comes back hooked, and any other as it is. The hooked
 * ones are valid while the library is loaded. A process can hook 8 libraries. */
EXECTIME_API void *exectime_opencl_hook(exectime_opencl_lookup_fn lookup, void *library,
                                        const char *name);

/* The backend for such a runtime. It needs no loader and changes nothing in the driver: it sees the
 * commands that go through hooked functions, and credited events. Free it, and the observers that
 * use it, before the library is closed. Otherwise as exectime_opencl_backend_new. */
EXECTIME_API exectime_status *exectime_opencl_direct_backend_new(const char *id,
                                                                 struct _cl_command_queue *queue,
                                                                 exectime_opencl_lookup_fn lookup,
                                                                 void *library,
                                                                 exectime_backend **backend);

#ifdef __cplusplus
}
#endif

#endif
