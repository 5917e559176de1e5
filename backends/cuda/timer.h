/* The CUDA timer, and the attachment that all its backends share. */
#ifndef XT_CUDA_TIMER_H
#define XT_CUDA_TIMER_H

#include "backends/common/event_timer.h"
#include "backends/cuda/launches.h"

extern const exectime_timer_vtable xt_cuda_timer;
extern const xt_cuda_client xt_cuda_timer_client;

xt_open_timers *xt_cuda_open_timers(void);

/* cuda_backend.c */
bool xt_cuda_is_attached(void);
/* xt_cuda_collect from any thread, unless another is busy with CUPTI. */
void xt_cuda_try_to_collect(void);

#endif
