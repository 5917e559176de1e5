/* The profiles that ONNX Runtime writes. */
#ifndef XT_ONNXRUNTIME_PROFILE_H
#define XT_ONNXRUNTIME_PROFILE_H

#include "libprofiler/base/json_stream.h"
#include "store/table.h"

/* Reads a stream of XT_JSON_TRACE to its end. Another program's trace is
 * EXECTIME_ERROR_UNSUPPORTED. Errors name the file, and may leave a part in the table. */
exectime_status *xt_onnxruntime_read(xt_json_stream *stream, const xt_read_options *options,
                                     xt_table *table);

#endif
