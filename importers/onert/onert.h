/* onert's exec_time.json: backend, op, "0" or "1" for quantized, then [size, microseconds] pairs.
 */
#ifndef XT_ONERT_H
#define XT_ONERT_H

#include "libprofiler/base/json_stream.h"
#include "store/table.h"

#include <stdio.h>

/* Reads a stream of XT_JSON_ONERT to its end, adding one sample for each pair. Errors name the file
 * and the place, and may leave a part in the table. */
exectime_status *xt_onert_read(xt_json_stream *stream, const xt_read_options *options,
                               xt_table *table);

/* Writes the median of each size of the series that match, and warns of each entry that the format
 * cannot hold. It names no devices, so two of one backend are EXECTIME_ERROR_AMBIGUOUS, and then
 * nothing is written. The filter and `warn` may be NULL. */
exectime_status *xt_onert_write(const xt_table *table, const xt_filter *filter, FILE *file,
                                xt_warning_fn warn, void *user);

#endif
