/* A profiler with a CUDA backend, and a run that is open. */
#ifndef TEST_CUDA_RIG_H
#define TEST_CUDA_RIG_H

#include "libprofiler/base/clock.h"
#include "tests/backends/cuda/gpu.h"
#include "tests/support/support.h"

#include <exectime/cuda.h>
#include <exectime/profiler.h>

#define MS XT_MILLISECOND

extern struct rig {
    exectime_backend *backend;
    exectime_store *store;
    exectime_profiler *profiler;
    exectime_run *run;
} rig;

void rig_open(void);
void rig_close(void);

exectime_token *rig_begin(const char *name);
void rig_end(exectime_token *token);

/* Times the statements as one op. */
#define TIME_OP(name, ...)                                                                         \
    do {                                                                                           \
        exectime_token *timed = rig_begin(name);                                                   \
        __VA_ARGS__;                                                                               \
        rig_end(timed);                                                                            \
    } while (0)

/* Ends the run, flushes, and begins another. */
exectime_status *rig_flush(int64_t timeout_ns);
#define PATIENCE_NS (20 * XT_SECOND)

/* The op's total is at least that, and more by no more than a real GPU adds. */
void rig_assert_total(const char *name, int64_t ns);

/* What holds on any driver. */
void add_device_tests(TCase *tests);

#endif
