/* The module that `exectime record` preloads into a program and all its children. It needs only
 * libc, and does nothing until the program makes an OpenCL context. */
#ifndef RECORD_MODULE_H
#define RECORD_MODULE_H

#include "backends/common/record/collector.h"
#include "backends/opencl/hook.h"

/* lookup.c: dlsym as it is without this module. */
void *record_real_dlsym(void *handle, const char *name);

/* contexts.c: what a program gets in place of a symbol that it looked up in a library. */
void *record_stand_in(const char *name, void *symbol);

/* commands.c */
extern const xt_listener record_listener;
extern const xt_patch record_wait_patches[];

/* arguments.c */
extern const xt_patch record_argument_patches[];
uint64_t record_argument_bytes(cl_kernel kernel);

/* queues.c */
extern const xt_patch record_queue_patches[];

/* Returns the queue's number. */
uint32_t record_describe_queue(const cl_icd_dispatch *driver, cl_command_queue queue,
                               char device[RECORD_TEXT_BYTES + 1]);

#endif
