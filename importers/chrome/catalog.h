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
    uint64_t bytes; /* as in exectime_op */
    bool quantized;
    exectime_op *whole; /* with its tensors, if the catalog keeps those */
} xt_trace_op;

/* A reader may name the device at any time before the trace is handed over. */
typedef struct xt_trace_device {
    const char *backend;
    const char *name;
    bool has_kernels; /* the trace has the device's own times */
    int64_t number;
    struct xt_trace_device *previous;
} xt_trace_device;

/* All zero is empty. */
typedef struct xt_chrome_catalog {
    bool keeps_tensors;
    xt_trace_device *last_device; /* follow `previous` for the others */
    uint64_t model_hash;          /* of the parts that were noted; 0 if none */
    struct xt_chrome_catalog_item *parts;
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

/* Describing an op is slow, so descriptions are cached. A reader passes `sign` all that its
 * description depends on, and calls `recall`. If that gives NULL, it describes the op and adds it.
 */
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

/* Notes something that tells this model from others. Their order and repeats do not matter. */
exectime_status *xt_chrome_catalog_note_part(xt_chrome_catalog *catalog, const char *text);

/* A new one has the name "". */
exectime_status *xt_chrome_catalog_device(xt_chrome_catalog *catalog, const char *backend,
                                          int64_t number, xt_trace_device **device);
exectime_status *xt_chrome_catalog_name_device(xt_chrome_catalog *catalog, xt_trace_device *device,
                                               const char *name);

void xt_chrome_catalog_release(xt_chrome_catalog *catalog);

#endif
