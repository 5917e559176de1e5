/* What each group of benchmarks is given. main.c lists the groups. */
#ifndef BENCH_H
#define BENCH_H

#include <exectime/status.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct bench {
    bool quick;         /* small sizes and few rounds: shows that it runs, and measures nothing */
    const char *folder; /* for scratch files; removed afterwards */
    const char *device; /* part of the name of the OpenCL device to use, or NULL */
    const char *tracy;  /* the path of a peer's library, or NULL */
    struct json_object *figures;
} bench;

/* Adds a figure to the results. Its name ends in its unit, as in "observed_op_ns". */
void bench_report(bench *results, const char *name, double value);

/* `round` does some work and gives its cost. */
typedef struct bench_case {
    const char *name;
    exectime_status *(*round)(void *user, double *cost);
    void *user;
    double median;
} bench_case;

/* Runs the cases in turn, `rounds` times after one to warm up, so that a drifting machine slows
 * them alike. No round begins after 1 s. Sets and reports the median of each. */
exectime_status *bench_interleave(bench *results, bench_case *cases, size_t count, size_t rounds);

/* Returns once `arrived`, which starts at 0, has been raised to `count` by such calls. */
void bench_meet(atomic_uint *arrived, unsigned count);

/* Both need a process with one thread, and the first a small one, since it forks. */
exectime_status *bench_memory(bench *results);
exectime_status *bench_tracy_load(const char *library);
exectime_status *bench_tracy_zone(void *unused, double *ns);

/* A whole program of tiny kernels that take about `kernel_ns`, alone and under exectime record. */
exectime_status *bench_recording(bench *results, double kernel_ns);

exectime_status *bench_observer(bench *results);
exectime_status *bench_opencl(bench *results);
exectime_status *bench_store(bench *results);
exectime_status *bench_import(bench *results);
exectime_status *bench_model(bench *results);
exectime_status *bench_plan(bench *results);

#endif
