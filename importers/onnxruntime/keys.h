/* The op, label and device of a node that ran. */
#ifndef XT_ORT_KEYS_H
#define XT_ORT_KEYS_H

#include "importers/chrome/span.h"
#include "importers/onnxruntime/matcher.h"

/* Fills in those of the span. Its backends are providers. The matcher may be NULL. */
exectime_status *xt_ort_describe_span(xt_chrome_catalog *catalog, xt_ort_matcher *matcher,
                                      const xt_ort_node *ran, xt_trace_span *span);

#endif
