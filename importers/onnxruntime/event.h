/* The fields of a profile's events, checked. */
#ifndef XT_ORT_EVENT_H
#define XT_ORT_EVENT_H

#include <exectime/op.h>
#include <exectime/status.h>

#include <json.h>

#define XT_ORT_HOST "CPUExecutionProvider"

/* The length of a Node event's name without "_kernel_time", or SIZE_MAX if it is no op's. */
size_t xt_ort_node_name_length(const char *name);

/* What ran in a Node event. Start with all zero and use it for each event: its texts are the
 * event's, and its arrays are kept from one to the next. */
typedef struct xt_ort_node {
    const char *name; /* without "_kernel_time" */
    const char *op;
    const char *provider;
    uint64_t activation_size;
    uint64_t parameter_size;
    uint64_t output_size;
    unsigned threads;  /* of the pool that it could use, with the caller's; 0 if unknown */
    bool has_provider; /* old releases lack these three */
    bool has_sizes;
    bool has_shapes;
    exectime_tensor *tensors; /* the inputs that were not prepacked, then the outputs */
    size_t input_count;
    size_t output_count;

    size_t tensor_capacity;
    struct xt_ort_tensor_room *rooms;
    size_t room_capacity;
} xt_ort_node;

/* Reads all but the name. */
exectime_status *xt_ort_read_node(json_object *event, xt_ort_node *node);
void xt_ort_node_release(xt_ort_node *node);

/* A node that failed lists no result. Neither does one that yields only sequences or maps. */
bool xt_ort_node_failed(const xt_ort_node *node);

#endif
