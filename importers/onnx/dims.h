/* The dimensions that a model leaves open, and the numbers that a user gives them. */
#ifndef XT_ONNX_DIMS_H
#define XT_ONNX_DIMS_H

#include <exectime/graph.h>

#include "libprofiler/base/arena.h"

#include "onnx.pb-c.h"

/* All zero sets none. */
typedef struct xt_onnx_dims {
    struct xt_onnx_dim *items;
    size_t count;
} xt_onnx_dims;

/* Fails unless the options set just the open dimensions of the graph's inputs. It borrows from the
 * options and the graph. */
exectime_status *xt_onnx_dims_read(xt_onnx_dims *dims, const exectime_onnx_options *options,
                                   const Onnx__GraphProto *graph, xt_arena *arena);

/* One axis of a tensor, which may be a sum of products such as "past + 1". -1 if it stays open. */
int64_t xt_onnx_dims_extent(const xt_onnx_dims *dims, const char *tensor, size_t axis,
                            const Onnx__TensorShapeProto__Dimension *declared);

/* NULL unless the type is a tensor's, with a rank. */
const Onnx__TensorShapeProto *xt_onnx_declared_shape(const Onnx__TypeProto *type);

#endif
