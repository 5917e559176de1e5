/* Stores in JSON. */
#ifndef XT_JSON_STORE_H
#define XT_JSON_STORE_H

#include "libprofiler/base/json_stream.h"
#include "store/file/format/format.h"

#define XT_JSON_FORMAT_NAME "exectime"

extern const xt_format xt_json_format;

extern const char *const xt_json_pair_list_names[XT_PAIR_LIST_COUNT];

/* Whether the object in a stream calls itself a store. */
exectime_status *xt_json_store_recognise(xt_json_stream *stream, bool *recognised);

/* Fills empty contents from a stream that has been recognised. Top-level members that the format
 * does not define are added to the object `extras`, if it is not NULL. Errors are yet to be
 * located. */
exectime_status *xt_json_store_read(xt_json_stream *stream, xt_contents *contents,
                                    json_object *extras);

/* Writes a whole store, with one entry on each line, and sorts its workloads for that.
 * The descriptor stays open. */
exectime_status *xt_json_store_encode(xt_contents *contents, json_object *extras, bool compress,
                                      int descriptor);

#endif
