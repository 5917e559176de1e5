/* An entry as the JSON object that the programs print. */
#ifndef XT_ENTRY_JSON_H
#define XT_ENTRY_JSON_H

#include <exectime/store.h>

#include <json.h>

/* A new object with the key: backend, device, kind, op (or to and to_device), quantized, size and
 * shape. NULL without memory. */
json_object *xt_entry_key_json(const exectime_entry *entry);

/* The same with the statistics. For the sum of an op's entries, what only one entry has is null. */
json_object *xt_entry_json(const exectime_entry *entry, bool summed);

/* Both add a member to an object, which is null for a NULL text or a number that is not `known`. */
void xt_json_add_text(json_object *object, const char *name, const char *text);
void xt_json_add_number(json_object *object, const char *name, int64_t number, bool known);

#endif
