#include "analysis/report/pair_data.h"

#include "analysis/align/side_by_side.h"
#include "analysis/report/data.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"

/* With more workloads or layers than this, only neighbours and namesakes are paired. */
enum { MOST_WORKLOADS = 12, MOST_LAYERS_IN_ALL_PAIRS = 500000, MOST_BLOCKS = 200 };

/* Less than this, and they are different models. */
#define LEAST_ALIGNED_SHARE 0.5

static json_object *key_json(const xt_workload *workload)
{
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "workload", workload->key.name);
    xt_json_put_text(&object, "devices", workload->key.devices);
    return object;
}

static exectime_status *write_pair(const xt_workload *before, const xt_workload *after,
                                   bool with_baseline, xt_json_lines *lines)
{
    xt_side_by_side pair;
    exectime_status *status = xt_side_by_side_of(before, after, &pair);
    if (!status && pair.count > 1 && xt_aligned_share(&pair) >= LEAST_ALIGNED_SHARE) {
        size_t count = pair.folded_count < MOST_BLOCKS ? pair.folded_count : MOST_BLOCKS;
        for (size_t i = 0; i < count; i++)
            if (pair.folded[i].part_count > MOST_BLOCKS)
                pair.folded[i].part_count = MOST_BLOCKS;
        json_object *object = json_object_new_object();
        xt_json_put(&object, "old", key_json(before));
        xt_json_put(&object, "new", key_json(after));
        xt_json_put_bool(&object, "with_baseline", with_baseline);
        xt_json_put(&object, "aligned_share", xt_json_fraction(xt_aligned_share(&pair)));
        xt_json_put(&object, "blocks", xt_aligned_to_json(pair.folded, count));
        xt_json_lines_add(lines, object);
    }
    xt_side_by_side_release(&pair);
    return status;
}

static bool is_small(const xt_table *table)
{
    size_t count = HASH_COUNT(table->workloads), layers = 0;
    for (const xt_workload *one = table->workloads; one; one = one->hh.next)
        layers += HASH_COUNT(one->layers);
    return count <= MOST_WORKLOADS && layers * count <= MOST_LAYERS_IN_ALL_PAIRS;
}

static exectime_status *write_all(const xt_table *table, const xt_table *baseline,
                                  xt_json_lines *lines)
{
    bool all = is_small(table) && (!baseline || is_small(baseline));
    for (const xt_workload *one = table->workloads; one; one = one->hh.next) {
        const xt_workload *same =
            baseline ? xt_workloads_find(baseline->workloads, &one->key) : NULL;
        if (same)
            XT_TRY(write_pair(same, one, true, lines));
        for (const xt_workload *old = baseline && !same && all ? baseline->workloads : NULL; old;
             old = old->hh.next)
            XT_TRY(write_pair(old, one, true, lines));
        for (const xt_workload *other = one->hh.next; other; other = all ? other->hh.next : NULL)
            XT_TRY(write_pair(one, other, false, lines));
    }
    return NULL;
}

exectime_status *xt_report_write_pairs(const xt_table *table, const xt_table *baseline,
                                       xt_output *output)
{
    xt_json_lines lines = xt_report_begin_data(output, "pairs");
    exectime_status *status = write_all(table, baseline, &lines);
    xt_report_end_data(&lines);
    return status;
}
