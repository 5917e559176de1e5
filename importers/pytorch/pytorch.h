/* The traces that torch.profiler exports. */
#ifndef XT_PYTORCH_H
#define XT_PYTORCH_H

#include "importers/reader/reader.h"

extern const xt_importer xt_pytorch_importer;

#endif
