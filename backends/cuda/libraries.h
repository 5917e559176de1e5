/* NVIDIA's driver and CUPTI, loaded at run time. It needs only libc. */
#ifndef XT_CUDA_LIBRARIES_H
#define XT_CUDA_LIBRARIES_H

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>

#include <stdbool.h>

/* clang-format off */
#define XT_DRIVER_FUNCTIONS(F)                                                                     \
    F(cuInit) F(cuDriverGetVersion) F(cuDeviceGet) F(cuDeviceGetCount) F(cuDeviceGetName)          \
    F(cuCtxGetCurrent)

#define XT_CUPTI_FUNCTIONS(F)                                                                      \
    F(cuptiGetVersion) F(cuptiGetResultString) F(cuptiSubscribe) F(cuptiUnsubscribe)               \
    F(cuptiGetCallbackName) F(cuptiEnableCallback) F(cuptiActivityRegisterCallbacks)               \
    F(cuptiActivityRegisterTimestampCallback) F(cuptiActivityEnable) F(cuptiActivityDisable)       \
    F(cuptiActivityGetNextRecord) F(cuptiActivityGetNumDroppedRecords) F(cuptiActivityFlushAll)    \
    F(cuptiGetGraphNodeId)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define XT_FUNCTION_POINTER(name) __typeof__(name) *name;

typedef struct xt_nvidia_functions {
    XT_DRIVER_FUNCTIONS(XT_FUNCTION_POINTER)
    XT_CUPTI_FUNCTIONS(XT_FUNCTION_POINTER)
    uint32_t cupti_version; /* 0 until both libraries are loaded */
} xt_nvidia_functions;

extern xt_nvidia_functions xt_nvidia;

/* Why CUDA cannot be timed, and what to do about it. */
typedef struct xt_cuda_failure {
    char text[480];
} xt_cuda_failure;

/* Sets the text, and returns false. */
__attribute__((format(printf, 2, 3))) bool xt_cuda_fail(xt_cuda_failure *failure,
                                                        const char *format, ...);

/* Fills xt_nvidia, for good, and starts neither library. One thread at a time may call it. */
bool xt_cuda_load(xt_cuda_failure *failure);

#endif
