/* Finding a profile's nodes in the model that ran. Names help, but two processes may give them out
 * differently, so the op and its tensors decide. */
#ifndef XT_ORT_MATCHER_H
#define XT_ORT_MATCHER_H

#include "importers/onnx/describe.h"
#include "importers/onnxruntime/event.h"

typedef struct xt_ort_matcher xt_ort_matcher;

/* The path is borrowed. */
exectime_status *xt_ort_matcher_new(const char *model_path, xt_ort_matcher **matcher);
void xt_ort_matcher_free(xt_ort_matcher *matcher);

/* The op as a graph of that model describes it, valid until the next call. Where neither side has
 * shapes, it has only its name and size. */
exectime_status *xt_ort_matcher_describe(xt_ort_matcher *matcher, const xt_ort_node *ran,
                                         exectime_op *op, xt_onnx_variant *variant);

/* After a whole run: refuses a model with nodes that did not run. */
exectime_status *xt_ort_matcher_check_all_ran(const xt_ort_matcher *matcher);

#endif
