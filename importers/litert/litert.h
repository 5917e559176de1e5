/* What LiteRT's benchmark_model prints with op profiling, and LiteRtGetProfileSummary's text. */
#ifndef XT_LITERT_H
#define XT_LITERT_H

#include "importers/reader/reader.h"

extern const xt_importer xt_litert_importer;

#endif
