/* A profile that holds only each layer's mean time, as the benchmark programs of LiteRT, OpenVINO
 * and TensorRT write. Its latency and its layers' shapes may be in companion files. */
#ifndef XT_MEANS_H
#define XT_MEANS_H

#include "libprofiler/model/op.h"
#include "store/table.h"

typedef struct xt_mean_layer {
    exectime_op *op; /* with its label */
    uint64_t calls;  /* in all runs, or in one if the profile does not count its runs */
    double ns;       /* of one call */
    double nested_ns;
} xt_mean_layer;

/* What a benchmark says of its runs, in nanoseconds. Only the mean is needed; 0 is not known. */
typedef struct xt_latency_summary {
    uint64_t runs;
    double mean, median, min, max;
} xt_latency_summary;

/* All zero is empty, and stands for a file of another kind. */
typedef struct xt_means {
    const char *backend;
    const char *needs; /* for a companion: the profile that it belongs to, in words; else NULL */
    xt_mean_layer *layers; /* a companion's have no times, and are matched by label */
    size_t layer_count;
    size_t layer_capacity;
    uint64_t runs; /* 0 if not known */
    xt_stats latency;
    char device[EXECTIME_MAX_NAME_BYTES + 1]; /* only settings */
    uint64_t model_hash;                      /* of anything besides the layers */
} xt_means;

/* Copies the op, and makes its name and label fit for keys. */
exectime_status *xt_means_add_layer(xt_means *means, const exectime_op *op, uint64_t calls,
                                    double ns);
exectime_status *xt_means_add_latency(xt_means *means, const xt_latency_summary *summary);
exectime_status *xt_means_add_setting(xt_means *means, const char *key, const char *value);

/* Takes over what a companion has. */
exectime_status *xt_means_join(xt_means *profile, xt_means *companion);

/* Adds the entries and one unnamed workload. */
exectime_status *xt_means_to_table(const xt_means *means, xt_table *table, uint64_t *model_hash);

void xt_means_release(xt_means *means);

#endif
