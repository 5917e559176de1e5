/* The ops, labels and devices that a trace names, each kept once for its spans to point to. */
#ifndef XT_CHROME_CATALOG_H
#define XT_CHROME_CATALOG_H

#include "libprofiler/base/hash.h"

#include <exectime/op.h>
#include <exectime/status.h>

typedef struct xt_trace_op {
    const char *name;
    const char *shape;
    uint64_t size;
    uint64_t work;
    bool quantized;
    exectime_op *whole; /* with its tensors, if the catalog keeps those */
} xt_trace_op;

/* A reader may name the device at any time before the trace is handed over. */
typedef struct xt_trace_device {
    const char *backend;
    const char *name;
    bool has_kernels; /* the trace has the device's own times */
} xt_trace_device;

/* All zero is empty. */
typedef struct xt_chrome_catalog {
    bool keeps_tensors;
    struct xt_chrome_catalog_item *ops;
    struct xt_chrome_catalog_item *labels;
    struct xt_chrome_catalog_item *paths;
    struct xt_chrome_catalog_item *devices;
    struct xt_chrome_catalog_item *device_names;
    struct xt_chrome_catalog_item *recent; /* by signature */
    char *signature;
    size_t signature_length;
    size_t signature_capacity;
} xt_chrome_catalog;

/* Describing an op is slow, so a reader first signs with all that the description depends on, and
 * asks for the op that had this signature. Only if that is NULL does it add one, with its label. */
exectime_status *xt_chrome_catalog_sign(xt_chrome_catalog *catalog, const void *bytes,
                                        size_t length);
const xt_trace_op *xt_chrome_catalog_recall(xt_chrome_catalog *catalog, const char **label);
exectime_status *xt_chrome_catalog_add_op(xt_chrome_catalog *catalog, const exectime_op *given,
                                          const xt_trace_op **op, const char **label);

static inline exectime_status *xt_chrome_catalog_sign_text(xt_chrome_catalog *catalog,
                                                           const char *text)
{
    return xt_chrome_catalog_sign(catalog, text, strlen(text) + 1);
}

/* Both make their text fit for a key. Past the limit on layers, new ones are XT_FOLDED_LABEL. */
exectime_status *xt_chrome_catalog_label(xt_chrome_catalog *catalog, const char *text,
                                         const char **label);
exectime_status *xt_chrome_catalog_path(xt_chrome_catalog *catalog, const char *outer,
                                        const char *inner, const char **label);

/* A new one has the name "". */
exectime_status *xt_chrome_catalog_device(xt_chrome_catalog *catalog, const char *backend,
                                          int64_t number, xt_trace_device **device);
exectime_status *xt_chrome_catalog_name_device(xt_chrome_catalog *catalog, xt_trace_device *device,
                                               const char *name);

void xt_chrome_catalog_release(xt_chrome_catalog *catalog);

#endif
