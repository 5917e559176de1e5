/* From an entrant's laps and the baseline's to its standing. */
#ifndef XT_STANDING_H
#define XT_STANDING_H

#include <exectime/race.h>

#define XT_MIN_ROUNDS 5

typedef struct xt_kept_lap {
    exectime_lap lap;
    size_t heat;
} xt_kept_lap;

/* One lap for each round that the entrant ran, from the first. */
typedef struct xt_laps {
    xt_kept_lap *items;
    size_t count;
    size_t capacity;
    uint64_t calls; /* in each */
    double ns;      /* these three are sums */
    double cpu_ns;
    double waited_ns;
    bool on_device;
} xt_laps;

typedef struct xt_race_rules {
    double threshold;   /* as a share: 0.02 */
    double heat_spread; /* see ratio.h */
    double cores;
} xt_race_rules;

exectime_status *xt_laps_add(xt_laps *laps, const exectime_lap *lap, size_t heat);

/* How many threads wanted a core, on average. */
double xt_laps_concurrency(const xt_laps *laps);
bool xt_laps_are_parallel(const xt_laps *laps);

/* `settled` gets whether more rounds would tell nothing that matters. */
exectime_status *xt_judge(const xt_laps *laps, const xt_laps *baseline, const xt_race_rules *rules,
                          exectime_standing *standing, bool *settled);

#endif
