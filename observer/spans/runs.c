#include "observer/spans/runs.h"

#include "libprofiler/base/cache_line.h"

#include <utlist.h>

void xt_runs_init(xt_runs *runs, size_t run_size)
{
    runs->run_size = run_size;
    xt_lock_init(&runs->lock);
}

void xt_runs_release(xt_runs *runs)
{
    for (xt_run *run = runs->made, *next; run; run = next) {
        next = run->next_made;
        free(run);
    }
    xt_lock_destroy(&runs->lock);
}

xt_run *xt_runs_begin(xt_runs *runs, struct xt_tracker *tracker)
{
    xt_lock_take(&runs->lock);
    xt_run *run = runs->spare;
    if (run)
        runs->spare = run->next_spare;
    else if ((run = xt_calloc_lines(runs->run_size)))
        LL_PREPEND2(runs->made, run, next_made);
    if (run) {
        *run = (xt_run){.tracker = tracker,
                        .number = ++runs->begun_count,
                        .holds = 1,
                        .next_made = run->next_made};
        runs->open_count++;
    }
    xt_lock_drop(&runs->lock);
    return run;
}

void xt_run_let_go(xt_runs *runs, xt_run *run, size_t holds)
{
    if (atomic_fetch_sub(&run->holds, holds) > holds)
        return;
    xt_lock_take(&runs->lock);
    LL_PREPEND2(runs->spare, run, next_spare);
    xt_lock_drop(&runs->lock);
}
