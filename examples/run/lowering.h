/* Turning ONNX nodes into kernels. Every shape is checked here, so kernels check nothing. */
#ifndef RUN_LOWERING_H
#define RUN_LOWERING_H

#include "errors.h"
#include "tensors.h"

enum { MAX_DIMS = 32 };

struct lowering {
    struct model *model;
    struct node *node;
    const Onnx__NodeProto *proto;
    const Onnx__GraphProto *graph;
    int64_t opset;
    const size_t *inputs; /* a value, or NO_VALUE, for each of the proto's inputs */
    /* A bit for each attribute. One that nothing read might change the result, so it is refused. */
    uint64_t attributes_read;
};

bool is_onnx_domain(const char *domain);
bool can_lower(const Onnx__NodeProto *proto);

/* Fills in the node's kernels. A Constant has none. */
exectime_status *lower(struct lowering *lowering);

/* The rest is for the functions that lower one op. */

#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return FAIL(UNSUPPORTED, __VA_ARGS__);                                                 \
    } while (0)

#define ATTRIBUTE(lowering, name, type)                                                            \
    find_attribute(lowering, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##type)

const Onnx__AttributeProto *find_attribute(struct lowering *lowering, const char *name,
                                           Onnx__AttributeProto__AttributeType type);
int64_t int_attribute(struct lowering *lowering, const char *name, int64_t otherwise);

/* NO_VALUE and NULL for an input that is absent. */
size_t input_value(const struct lowering *lowering, size_t number);
const exectime_tensor *input(const struct lowering *lowering, size_t number);
const exectime_tensor *output(const struct lowering *lowering);

exectime_status *expect_output(const struct lowering *lowering, const int64_t *dims, size_t rank);

/* Appends a kernel that writes the node's output from `a` alone, for the caller to complete. */
struct kernel *add_kernel(struct lowering *lowering, enum kernel_kind kind, int count, size_t a);

/* Sets the output to a + b, or to `a` alone, repeating them to the output's shape. */
exectime_status *add_broadcast(struct lowering *lowering, size_t a, const exectime_tensor *a_shape,
                               size_t b);

exectime_status *lower_reduce_mean(struct lowering *lowering);
exectime_status *lower_conv(struct lowering *lowering);
exectime_status *lower_max_pool(struct lowering *lowering);
exectime_status *lower_average_pool(struct lowering *lowering);
exectime_status *lower_global_average_pool(struct lowering *lowering);

#endif
