/* The program's launches and waits, in the order of its calls. Records come in any order, but
 * `exectime record` finds runs by what lies between two waits. */
#ifndef XT_CUDA_RECORD_QUEUE_H
#define XT_CUDA_RECORD_QUEUE_H

#include "backends/cuda/launches.h"

extern const xt_cuda_client record_cuda_client;

bool record_cuda_is_waiting(void);

/* Sends up to the first launch that has not finished. One thread at a time may call it. */
void record_cuda_send_finished(void);

#endif
