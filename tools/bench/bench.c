#include "tools/bench/bench.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <json.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS_BUDGET_NS XT_SECOND

void bench_report(bench *results, const char *name, double value)
{
    char digits[32];
    snprintf(digits, sizeof digits, value < 1000 ? "%.4g" : "%.0f", value);
    json_object_object_add(results->figures, name, json_object_new_double_s(value, digits));
}

void bench_meet(atomic_uint *arrived, unsigned count)
{
    for (++*arrived; *arrived < count;)
        sched_yield();
}

static int compare_costs(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

exectime_status *bench_interleave(bench *results, bench_case *cases, size_t count, size_t rounds)
{
    rounds = results->quick ? 1 : rounds;
    double *costs = calloc(count * rounds, sizeof *costs);
    exectime_status *status = costs ? NULL : xt_no_memory();
    const int64_t began_ns = xt_now_ns();
    size_t timed = 0;
    /* The first timed round overwrites the one that warms up. */
    for (size_t round = 0; !status && round <= rounds; round++) {
        timed = round ? round : 1;
        for (size_t i = 0; !status && i < count; i++)
            status = cases[i].round(cases[i].user, &costs[i * rounds + timed - 1]);
        if (xt_now_ns() - began_ns > ROUNDS_BUDGET_NS)
            break;
    }
    for (size_t i = 0; !status && i < count; i++) {
        qsort(&costs[i * rounds], timed, sizeof *costs, compare_costs);
        cases[i].median = costs[i * rounds + (timed - 1) / 2];
        bench_report(results, cases[i].name, cases[i].median);
    }
    free(costs);
    return status;
}
