/* The profiles that ONNX Runtime writes. */
#ifndef XT_ONNXRUNTIME_H
#define XT_ONNXRUNTIME_H

#include "importers/reader/reader.h"

extern const xt_importer xt_onnxruntime_importer;

#endif
