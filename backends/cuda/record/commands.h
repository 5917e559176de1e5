/* CUDA's kernels, copies and fills as `exectime record` names them. */
#ifndef XT_CUDA_RECORD_COMMANDS_H
#define XT_CUDA_RECORD_COMMANDS_H

#include "backends/common/record/recorder.h"
#include "backends/cuda/launches.h"

/* On a thread that is launching: later, at exit, the driver may no longer answer. */
void record_cuda_learn_devices(void);

/* One thread at a time may call it. */
void record_cuda_send_command(const xt_cuda_command *command, const char *label,
                              record_timing timing);

#endif
