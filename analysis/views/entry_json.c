#include "analysis/views/entry_json.h"

void xt_json_add_text(json_object *object, const char *name, const char *text)
{
    json_object_object_add(object, name, text ? json_object_new_string(text) : NULL);
}

json_object *xt_entry_key_json(const exectime_entry *entry)
{
    json_object *object = json_object_new_object();
    if (!object)
        return NULL;
    xt_json_add_text(object, "backend", entry->backend);
    xt_json_add_text(object, "device", entry->device);
    xt_json_add_text(object, "kind", entry->op ? "op" : "transfer");
    if (entry->op) {
        xt_json_add_text(object, "op", entry->op);
    } else {
        xt_json_add_text(object, "to", entry->to);
        xt_json_add_text(object, "to_device", entry->to_device);
    }
    json_object_object_add(object, "quantized", json_object_new_boolean(entry->quantized));
    json_object_object_add(object, "size", json_object_new_uint64(entry->size));
    xt_json_add_text(object, "shape", entry->shape);
    return object;
}

void xt_json_add_number(json_object *object, const char *name, int64_t number, bool known)
{
    json_object_object_add(object, name, known ? json_object_new_int64(number) : NULL);
}

json_object *xt_entry_json(const exectime_entry *entry, bool summed)
{
    json_object *object = xt_entry_key_json(entry);
    if (!object)
        return NULL;
    if (summed)
        json_object_object_add(object, "size", NULL);
    json_object_object_add(object, "unsupported", json_object_new_boolean(entry->unsupported));
    xt_json_add_number(object, "count", (int64_t)entry->count, true);
    xt_json_add_number(object, "total_ns", entry->total_ns, true);
    xt_json_add_number(object, "self_ns", entry->self_ns, true);
    xt_json_add_number(object, "median_ns", entry->median_ns, entry->count);
    xt_json_add_number(object, "min_ns", entry->min_ns, entry->count);
    xt_json_add_number(object, "max_ns", entry->max_ns, entry->count);
    xt_json_add_number(object, "p90_ns", entry->p90_ns, entry->count);
    xt_json_add_number(object, "host_ns", entry->host_ns, true);
    xt_json_add_number(object, "work", (int64_t)entry->work, entry->work);
    return object;
}
