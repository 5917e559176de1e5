/* The module that `exectime record` preloads into a program and all its children. It needs only
 * libc, and only passes calls on until the program makes an OpenCL context. */
#ifndef RECORD_MODULE_H
#define RECORD_MODULE_H

#include "backends/common/record/collector.h"
#include "backends/opencl/hook.h"

/* real_dlsym.c: dlsym as it is without this module. */
xt_lookup_fn record_real_dlsym(void);

/* contexts.c: NULL if the module does not wrap a function of that name. */
const xt_wrapper *record_find_wrapper(const char *name);

/* commands.c */
extern const xt_listener record_listener;
extern const xt_wrapper *const record_wait_wrappers[];

/* queues.c */
extern const xt_wrapper *const record_queue_wrappers[];

/* arguments.c */
extern const xt_wrapper *const record_argument_wrappers[];
void record_bind_argument(cl_kernel kernel, cl_uint index, uint64_t bytes);

/* extensions.c */
extern const xt_wrapper *const record_extension_wrappers[];

/* From an address to the end of its unified shared memory. 0, with a warning, if it is in none. */
uint64_t record_unified_bytes(const cl_icd_dispatch *driver, cl_kernel kernel, const void *address);

/* variants.c */
#define RECORD_VARIANT_BYTES 240
extern const xt_wrapper *const record_program_wrappers[];

/* What tells a kernel from others of its name, for free(). NULL without memory. */
char *record_variant_of(const cl_icd_dispatch *driver, cl_kernel kernel, const char *name,
                        cl_device_id device);

/* identity.c */
typedef struct record_identity {
    uint32_t queue; /* numbered from 1 */
    char device[RECORD_TEXT_BYTES + 1];
    char name[RECORD_TEXT_BYTES + 1]; /* the rest are set only for a kernel */
    char variant[RECORD_VARIANT_BYTES + 1];
    uint64_t bytes;
} record_identity;

void record_identify(const xt_launch *launch, record_identity *identity);

#endif
