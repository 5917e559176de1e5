/* ONNX's files, and the data of its tensors. */
#ifndef RUN_TENSORS_H
#define RUN_TENSORS_H

#include "model.h"

#include "onnx.pb-c.h"

bool is_float(const exectime_tensor *tensor);

/* The product of the dimensions from `first` to before `end`. */
int elements_between(const exectime_tensor *tensor, size_t first, size_t end);
int elements(const exectime_tensor *tensor);

/* Free the message with protobuf_c_message_free_unpacked. */
exectime_status *read_message(const char *path, const ProtobufCMessageDescriptor *type,
                              ProtobufCMessage **message);

/* Fills value->data from a tensor that the file at `path` held. Sets *absent if it has no data. */
exectime_status *read_tensor(const Onnx__TensorProto *proto, const char *path, struct value *value,
                             bool *absent);

/* The same numbers for the same seed, at a scale that keeps a deep network's values alive. */
void randomize(struct value *value, uint64_t seed);

exectime_status *write_tensor(const char *path, const exectime_tensor *tensor, void *data);

#endif
