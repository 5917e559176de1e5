/* The files that TensorRT's trtexec exports. */
#ifndef XT_TENSORRT_H
#define XT_TENSORRT_H

#include "importers/reader/reader.h"

#define XT_TENSORRT_PROFILE "the profile that trtexec writes to --exportProfile"

/* Of --exportProfile and --exportTimes. */
extern const xt_importer xt_tensorrt_times_importer;
/* Of --exportLayerInfo. */
extern const xt_importer xt_tensorrt_layers_importer;

#endif
