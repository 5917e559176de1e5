#include "analysis/views/change_json.h"

#include "analysis/views/entry_json.h"

json_object *xt_change_json(const xt_change *change)
{
    exectime_entry entry = xt_row_describe(xt_change_row(change));
    json_object *object = xt_entry_key_json(&entry);
    if (!object)
        return NULL;
    json_object_object_add(object, "unsupported", json_object_new_boolean(entry.unsupported));
    xt_json_add_number(object, "old_ns", change->old_ns, change->old_row.entry);
    xt_json_add_number(object, "new_ns", change->new_ns, change->new_row.entry);
    xt_json_add_number(object, "lost_ns", change->lost_ns, true);
    return object;
}

const char *xt_verdict_name(xt_verdict verdict)
{
    static const char *const names[] = {
        [XT_VERDICT_PASS] = "pass",
        [XT_VERDICT_REGRESSION] = "regression",
        [XT_VERDICT_NOTHING_IN_COMMON] = "nothing_in_common",
        [XT_VERDICT_TOO_FEW_SAMPLES] = "too_few_samples",
    };
    return names[verdict];
}
