/* Hooking the drivers behind an ICD loader, for the timer. */
#ifndef XT_OPENCL_LOADER_HOOK_H
#define XT_OPENCL_LOADER_HOOK_H

#include "backends/opencl/library.h"

/* Hooks the queue's driver, and then any other. Returns NULL, or a static text that says why calls
 * of `loader` on this queue would not be seen. The listener must have been set. */
const char *xt_hook_loader(const cl_icd_dispatch *loader, cl_platform_id platform,
                           cl_command_queue queue);

#endif
