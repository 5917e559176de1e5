/* Unpacking an ONNX file within limits. */
#ifndef XT_ONNX_LOAD_H
#define XT_ONNX_LOAD_H

#include <exectime/status.h>

#include "onnx.pb-c.h"

/* A model that has a graph, for onnx__model_proto__free_unpacked(). */
exectime_status *xt_onnx_load(const char *path, Onnx__ModelProto **proto);

#endif
