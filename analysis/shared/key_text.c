#include "analysis/shared/key_text.h"

#include "analysis/shared/output.h"
#include "libprofiler/base/json_put.h"

json_object *xt_entry_key_to_json(const exectime_entry *entry, bool summed)
{
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "backend", entry->backend);
    xt_json_put_text(&object, "device", entry->device);
    xt_json_put_text(&object, "kind", entry->op ? "op" : "transfer");
    if (entry->op) {
        xt_json_put_text(&object, "op", entry->op);
    } else {
        xt_json_put_text(&object, "to", entry->to);
        xt_json_put_text(&object, "to_device", entry->to_device);
    }
    xt_json_put_bool(&object, "quantized", entry->quantized);
    xt_json_put_known(&object, "size", summed ? -1 : (int64_t)entry->size);
    xt_json_put_text(&object, "shape", entry->shape);
    xt_json_put_bool(&object, "unsupported", entry->unsupported);
    return object;
}

json_object *xt_entry_to_json(const exectime_entry *entry, bool summed)
{
    json_object *object = xt_entry_key_to_json(entry, summed);
    xt_json_put_integer(&object, "count", (int64_t)entry->count);
    xt_json_put_integer(&object, "total_ns", entry->total_ns);
    xt_json_put_integer(&object, "self_ns", entry->self_ns);
    xt_json_put_known(&object, "median_ns", entry->count ? entry->median_ns : -1);
    xt_json_put_known(&object, "min_ns", entry->count ? entry->min_ns : -1);
    xt_json_put_known(&object, "max_ns", entry->count ? entry->max_ns : -1);
    xt_json_put_known(&object, "p90_ns", entry->count ? entry->p90_ns : -1);
    xt_json_put_integer(&object, "host_ns", entry->host_ns);
    xt_json_put_known(&object, "work", entry->work ? (int64_t)entry->work : -1);
    return object;
}

xt_device_text xt_name_backend(const xt_table *table, const char *id, const char *device)
{
    const xt_listed_device *first = xt_device_index_find(table->backends, id);
    return first && first->hh.next ? xt_device_join(id, device) : xt_device_label(id, NULL);
}
