/* Keys as the results name them. */
#ifndef XT_KEY_TEXT_H
#define XT_KEY_TEXT_H

#include "store/rows.h"

#include <json.h>

/* A new object with the key: backend, device, kind, op (or to and to_device), quantized, size and
 * shape; then unsupported. The size is null for the sum of an op's entries. NULL without memory. */
json_object *xt_entry_key_to_json(const exectime_entry *entry, bool summed);

/* The same with the statistics. */
json_object *xt_entry_to_json(const exectime_entry *entry, bool summed);

/* What --backend takes for this device: the bare id if it is the only one, else "id@device". */
xt_device_text xt_name_backend(const xt_table *table, const char *id, const char *device);

static inline const char *xt_workload_title(const char *name)
{
    return name[0] ? name : "(unnamed)";
}

#endif
