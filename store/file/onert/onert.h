/* onert's exec_time.json: backend, op, "0" or "1" for quantized, then [size, microseconds] pairs.
 */
#ifndef XT_ONERT_H
#define XT_ONERT_H

#include "libprofiler/base/json_stream.h"
#include "store/table.h"

/* Reads a stream of XT_JSON_ONERT to its end, adding one sample for each pair. Errors name the file
 * and the place, and may leave a part in the table. */
exectime_status *xt_onert_read(xt_json_stream *stream, xt_table *table);

#endif
