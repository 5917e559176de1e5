/* A comparison's findings as the programs write them in JSON. */
#ifndef XT_CHANGE_JSON_H
#define XT_CHANGE_JSON_H

#include "analysis/compare/compare.h"

#include <json.h>

/* The key's fields, unsupported, old_ns, new_ns and lost_ns. NULL without memory. */
json_object *xt_change_json(const xt_change *change);

const char *xt_verdict_name(xt_verdict verdict);

#endif
