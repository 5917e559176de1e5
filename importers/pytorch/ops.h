/* The op of a cpu_op event. */
#ifndef XT_PYTORCH_OPS_H
#define XT_PYTORCH_OPS_H

#include "importers/chrome/catalog.h"

#include <exectime/pytorch.h>

#include <json.h>

/* Room that is kept from one event to the next. All zero is empty. */
typedef struct xt_pytorch_inputs {
    exectime_pytorch_input *inputs;
    size_t count;
    size_t capacity;
    int64_t *numbers; /* each input's dimensions, then its strides */
    size_t number_count;
    size_t number_capacity;
} xt_pytorch_inputs;

exectime_status *xt_pytorch_read_op(xt_chrome_catalog *catalog, xt_pytorch_inputs *room,
                                    json_object *event, const xt_trace_op **op);
void xt_pytorch_inputs_release(xt_pytorch_inputs *room);

/* An op with only a name, which is made fit for a key, and a size. */
exectime_status *xt_pytorch_plain_op(xt_chrome_catalog *catalog, const char *name, uint64_t size,
                                     const xt_trace_op **op);

#endif
