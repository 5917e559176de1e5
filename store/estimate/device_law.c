#include "store/estimate/device_law.h"

#include "libprofiler/base/error.h"
#include "store/device_choice.h"
#include "store/estimate/cost_law.h"
#include "store/estimate/times.h"

#include <math.h>

exectime_status *xt_guess(exectime_store *store, const char *backend, const exectime_op *op,
                          exectime_estimate *estimate)
{
    xt_device_choice place;
    XT_TRY(xt_choose_device_to_query(store, backend, &place));
    xt_observation *seen = calloc(store->table.entry_count + 1, sizeof *seen);
    if (!seen)
        return xt_no_memory();
    size_t count = 0;
    for (const xt_series *series = store->table.series; series; series = series->hh.next)
        if (!series->key.transfer && strcmp(series->key.backend, place.id) == 0 &&
            strcmp(series->key.device, place.device) == 0)
            for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
                seen[count++] = (xt_observation){{(double)entry->work + 1, (double)entry->size + 1, 1},
                                                 xt_typical_ns(&entry->stats, true) + 1, 1};
    xt_times times = {.drift.ratio = 1};
    if (count) {
        double law[XT_TERM_COUNT];
        xt_cost_law_fit(seen, count, (double[]){0.4, 0.4, 0.2}, law);
        double ns = xt_sum_of_terms(law, (double[]){(double)op->work, (double)op->size, 1});
        times.ns = times.mean_host_ns = xt_ns_from_double(ns);
        times.low_ns = xt_ns_from_double(ns / 3);
        times.high_ns = xt_ns_from_double(ns * 3);
    }
    xt_times_answer(&times, count ? EXECTIME_BASIS_GUESSED : EXECTIME_BASIS_UNKNOWN, estimate);
    free(seen);
    return NULL;
}
