/* The launches that wait for their records, and the buffers in which CUPTI brings those. */
#ifndef XT_CUDA_ACTIVITY_H
#define XT_CUDA_ACTIVITY_H

#include "backends/cuda/launches.h"

typedef void xt_activity_reader(const xt_cuda_command *command, uint32_t correlation);

void xt_activity_set_client(const xt_cuda_client *given);
/* Gets every record, of a launch that was expected or not. */
void xt_activity_set_reader(xt_activity_reader *given);

/* Around the driver's call. A launch that `ran` nothing is finished at once. */
void xt_activity_expect(xt_cuda_launch *launch, uint32_t correlation);
void xt_activity_returned(xt_cuda_launch *launch, bool ran);

/* CUPTI's callbacks. */
void CUPTIAPI xt_activity_lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records);
void CUPTIAPI xt_activity_take_buffer(CUcontext context, uint32_t stream, uint8_t *bytes,
                                      size_t size, size_t used);

/* Finishes the launches for which no more records can come. */
void xt_activity_settle(void);

void xt_activity_abandon(const char *fault);

exectime_cuda_progress xt_activity_progress(void);
/* Progress no longer waits for the buffers that are out, which another profiler may have kept. */
void xt_activity_write_off_buffers(void);

#endif
