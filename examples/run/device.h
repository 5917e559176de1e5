/* Where kernels run. Nothing in a device knows that it is being profiled. */
#ifndef RUN_DEVICE_H
#define RUN_DEVICE_H

#include "parameters.h"

#include <exectime/backend.h>

/* Each with its parameters, and what `count` counts. An absent input is NULL. */
enum kernel_kind {
    KERNEL_ADD,          /* broadcast; outputs. b may be absent */
    KERNEL_CLIP,         /* bounds; outputs. b and c may hold the bounds */
    KERNEL_COPY,         /* rows; inputs */
    KERNEL_MEAN,         /* reduction with a step of 1; outputs */
    KERNEL_SOFTMAX,      /* reduction; lines to normalise */
    KERNEL_UNFOLD,       /* window; outputs, as [plane][tap][position] */
    KERNEL_DEPTHWISE,    /* window; outputs. b holds the filters, and c may hold the bias */
    KERNEL_MAX_POOL,     /* window; outputs */
    KERNEL_AVERAGE_POOL, /* window; outputs */
    KERNEL_PRODUCT       /* product; matrix products */
};

enum operand { A, B, C, OUT, OPERAND_COUNT };

struct kernel {
    enum kernel_kind kind;
    int count;
    size_t values[OPERAND_COUNT]; /* the model's numbers for them */
    union {
        struct broadcast broadcast;
        struct bounds bounds;
        struct rows rows;
        struct reduction reduction;
        struct window window;
        struct product product;
    } parameters;
};

struct device {
    exectime_backend *backend;
    exectime_status *(*allocate)(struct device *device, size_t size, void **buffer);
    void (*release)(void *buffer);
    /* Once for each kernel, before any launch. May be NULL. */
    exectime_status *(*reserve)(struct device *device, const struct kernel *kernel);
    /* May return before the kernel has run. Kernels run in order. */
    exectime_status *(*launch)(struct device *device, const struct kernel *kernel,
                               void *const buffers[OPERAND_COUNT]);
    /* Keeps the kernels that follow from starting until `finish`. May be NULL. */
    exectime_status *(*hold)(struct device *device);
    exectime_status *(*finish)(struct device *device);
    /* Copies from and to the host, which has neither. They return when the copy is complete, do
     * not wait for kernels, and may come from any thread. */
    exectime_status *(*upload)(struct device *device, void *buffer, const void *host, size_t size);
    exectime_status *(*download)(struct device *device, void *buffer, void *host, size_t size);
    void (*close)(struct device *device);
};

/* After a failure, *device is NULL or still has to be closed. */
exectime_status *cpu_open(struct device **device);

/* The first device whose name contains `name`. For NULL, the first GPU, or else any device. */
exectime_status *opencl_open(const char *name, struct device **device);

#endif
