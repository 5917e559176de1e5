/* Turns CUPTI's records into a listener's commands. */
#ifndef XT_CUDA_LISTENER_H
#define XT_CUDA_LISTENER_H

#include "backends/cuda/activity.h"

xt_activity_reader *xt_cuda_reader_for(const exectime_cuda_listener *listener);

#endif
