/* Pretend kernels for a trace, and a way to read its file back. */
#ifndef TRACE_FIXTURE_H
#define TRACE_FIXTURE_H

#include "tests/observer/fake_timer.h"
#include "tests/support/support.h"

#include <exectime/trace.h>

#include <json.h>

/* Its times are from a moment after every op of the test. */
fake_command pretend_kernel(const char *name, int64_t start_ns, int64_t end_ns);

/* Parses strictly, after adding the end that a file cut short lacks. For json_object_put. */
json_object *read_events(const char *path, bool cut_short);

size_t count_events(json_object *events, const char *name);

/* The JSON text at `pointer` in the first event of that name; "null" if it has no such field. */
const char *event_field(json_object *events, const char *name, const char *pointer);

#endif
