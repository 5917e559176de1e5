/* The hook: it obtains an event for each command that a listener wants. The library's timer and
 * the module of `exectime record` each link a copy, so in one process they stack, and each sees a
 * command once. */
#ifndef XT_OPENCL_HOOK_H
#define XT_OPENCL_HOOK_H

#include "backends/common/event.h"
#include "backends/opencl/wrapper.h"

#include <stdbool.h>

typedef enum xt_command_kind {
    XT_COMMAND_KERNEL,
    XT_COMMAND_READ,
    XT_COMMAND_WRITE,
    XT_COMMAND_MAP,
    XT_COMMAND_UNMAP,
    XT_COMMAND_COPY, /* within the device */
    XT_COMMAND_SVM_COPY,
    XT_COMMAND_OTHER
} xt_command_kind;

/* A command that the driver has just accepted. What does not apply to it is zero. */
typedef struct xt_enqueued {
    xt_launch launch; /* its event's driver is a cl_icd_dispatch, without this hook */
    xt_command_kind kind;
    bool blocking;
    cl_uint dimensions;
    const size_t *global_size;
    const size_t *local_size;
    size_t bytes;
    const size_t *region; /* in place of `bytes`: three lengths, in pixels if there is an image */
    cl_mem image;
    const void *pointer; /* what is mapped or unmapped, or where an SVM copy goes */
    const void *source;  /* of an SVM copy */
    cl_map_flags map_flags;
} xt_enqueued;

/* Both are called on the thread that enqueues. */
typedef struct xt_listener {
    xt_interest (*interest)(void);
    void (*enqueued)(const xt_enqueued *command);
} xt_listener;

/* There is one listener for all drivers. Set it before any wrapper is put to use. */
void xt_hook_listen(const xt_listener *listener);

extern const xt_wrapper *const xt_enqueue_wrappers[];

#endif
