/* An ONNX model as nodes and values. */
#ifndef XT_ONNX_MODEL_H
#define XT_ONNX_MODEL_H

#include "importers/onnx/node.h"

#include <exectime/graph.h>

/* Immutable. It owns all that it points to. */
typedef struct xt_onnx_model {
    xt_onnx_node **nodes; /* the main graph's in order, then those of subgraphs */
    size_t node_count;
    size_t main_node_count;
    xt_onnx_value **values;
    size_t value_count;
} xt_onnx_model;

/* The file may be gzipped, and may lack shapes and weights. EXECTIME_ERROR_UNSUPPORTED in a build
 * without the onnx feature. Options, if any, must set every dimension of the model's inputs. */
exectime_status *xt_onnx_open_with(const char *path, const exectime_onnx_options *options,
                                   xt_onnx_model **model);

static inline exectime_status *xt_onnx_open(const char *path, xt_onnx_model **model)
{
    return xt_onnx_open_with(path, NULL, model);
}

void xt_onnx_free(xt_onnx_model *model);

#endif
