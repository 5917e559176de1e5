/* Timing a run with its conditions: its waits for a core, and the machine's speed just then. */
#include <exectime/samples.h>

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/thread_times.h"

#include <stdlib.h>
#include <sys/resource.h>

#define MAX_THREADS 512
#define SPARING_FACTOR 200 /* the time between two gauged runs, over what one costs */

/* The reference and a walk through /proc cool the caches for the next run. So short runs share one
 * reference, and only long ones follow other threads. */
#define REFERENCE_PERIOD_NS (5 * XT_MILLISECOND)
#define LONG_RUN_NS (2 * XT_MILLISECOND)

/* The process's clock shows another running thread's time only at the kernel's ticks. */
#define LONGEST_TICK_NS (10 * XT_MILLISECOND)

/* Stores compare the reference's times, so its work must stay the same in every release. */
#define REFERENCE_VECTORS 4096
#define REFERENCE_PASSES 48
typedef float four_floats __attribute__((vector_size(16), aligned(4)));

typedef struct thread_wait {
    long id;
    int64_t ns;
} thread_wait;

typedef struct reading {
    int64_t thread_ns;
    int64_t process_ns;
    int64_t queued_ns; /* negative where the kernel does not tell */
    long sleeps;
} reading;

struct exectime_gauge {
    bool sparing;
    bool gauging;   /* this run */
    bool may_sleep; /* these two go by the last run */
    bool follows_threads;
    int64_t next_gauging_ns;
    int64_t reference_ns;
    int64_t next_reference_ns;
    int64_t parallel_until_ns;
    int64_t began_ns;
    reading before;
    size_t thread_count;
    thread_wait threads[MAX_THREADS];
    four_floats weights[REFERENCE_VECTORS];
};

static long count_sleeps(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* The longest that any thread has waited since the last call. */
static int64_t follow_threads(exectime_gauge *gauge)
{
    thread_wait now[MAX_THREADS];
    size_t count = 0, known = 0;
    int64_t longest_ns = 0;
    DIR *threads = NULL;
    for (thread_wait thread; (thread.id = xt_next_thread(&threads));) {
        if (count == MAX_THREADS || (thread.ns = xt_thread_waited_ns(thread.id)) < 0)
            continue;
        size_t at = known;
        while (at < gauge->thread_count && gauge->threads[at].id != thread.id)
            at++;
        if (at < gauge->thread_count) {
            known = at;
            int64_t waited_ns = thread.ns - gauge->threads[at].ns;
            longest_ns = waited_ns > longest_ns ? waited_ns : longest_ns;
        }
        now[count++] = thread;
    }
    for (gauge->thread_count = 0; gauge->thread_count < count; gauge->thread_count++)
        gauge->threads[gauge->thread_count] = now[gauge->thread_count];
    return longest_ns;
}

/* Eight independent sums keep the core's arithmetic busy, as a matrix product does. So it slows
 * down with a model when the clock drops, or a neighbour shares the core. */
__attribute__((noinline)) static float multiply(const four_floats *weights, int passes)
{
    four_floats a = {0}, b = {0}, c = {0}, d = {0}, e = {0}, f = {0}, g = {0}, h = {0};
    const four_floats p = weights[0], q = weights[1], r = weights[2], s = weights[3];
    while (passes--) {
        for (size_t i = 0; i < REFERENCE_VECTORS; i += 2) {
            four_floats x = weights[i], y = weights[i + 1];
            a += x * p, b += x * q, c += x * r, d += x * s;
            e += y * p, f += y * q, g += y * r, h += y * s;
        }
    }
    return (a + b + c + d + e + f + g + h)[0];
}

static int64_t time_reference(const exectime_gauge *gauge)
{
    /* The first pass brings the weights into the cache. */
    volatile float result = multiply(gauge->weights, 1);
    int64_t began_ns = xt_now_ns(), thread_ns = xt_thread_cpu_ns(XT_THIS_THREAD);
    result += multiply(gauge->weights, REFERENCE_PASSES);
    (void)result;
    thread_ns = xt_thread_cpu_ns(XT_THIS_THREAD) - thread_ns;
    int64_t passed_ns = xt_now_ns() - began_ns;
    /* Some kernels count a thread's time in ticks of milliseconds. */
    return thread_ns > 0 && thread_ns < passed_ns ? thread_ns : passed_ns;
}

exectime_status *exectime_gauge_new(bool sparing, exectime_gauge **gauge)
{
    if (!gauge)
        return xt_null_argument(__func__);
    if (!(*gauge = calloc(1, sizeof **gauge)))
        return xt_no_memory();
    (*gauge)->sparing = sparing;
    (*gauge)->may_sleep = true;
    (*gauge)->follows_threads = !sparing;
    for (size_t i = 0; i < REFERENCE_VECTORS; i++)
        (*gauge)->weights[i] = (four_floats){1, 2, 3, 4} / (float)(i % 7 + 1);
    return NULL;
}

void exectime_gauge_begin(exectime_gauge *gauge)
{
    gauge->began_ns = xt_now_ns();
    gauge->gauging = gauge->began_ns >= gauge->next_gauging_ns;
    if (!gauge->gauging)
        return;
    if (gauge->follows_threads)
        follow_threads(gauge);
    if (gauge->may_sleep)
        gauge->before.queued_ns = xt_thread_waited_ns(XT_THIS_THREAD);
    gauge->before.sleeps = count_sleeps();
    gauge->before.process_ns = xt_process_cpu_ns();
    gauge->before.thread_ns = xt_thread_cpu_ns(XT_THIS_THREAD);
    gauge->began_ns = xt_now_ns();
}

static void find_wait(exectime_gauge *gauge, exectime_run_time *time)
{
    const reading *before = &gauge->before;
    int64_t thread_ns = xt_thread_cpu_ns(XT_THIS_THREAD) - before->thread_ns;
    int64_t others_ns = xt_process_cpu_ns() - before->process_ns - thread_ns;
    bool slept = count_sleeps() != before->sleeps;
    /* Without a sleep, all the time off the core was a wait: for a quota or a hypervisor too. */
    int64_t waited_ns =
        slept ? xt_thread_waited_ns(XT_THIS_THREAD) - before->queued_ns : time->ns - thread_ns;
    /* The clocks' own calls take a few microseconds. */
    int64_t ended_ns = gauge->began_ns + time->ns;
    if (others_ns > thread_ns / 10 + 20 * XT_MICROSECOND)
        gauge->parallel_until_ns = ended_ns + LONGEST_TICK_NS;
    time->parallel = ended_ns < gauge->parallel_until_ns;
    int64_t longest_ns = time->parallel && gauge->follows_threads ? follow_threads(gauge) : 0;
    waited_ns = longest_ns > waited_ns ? longest_ns : waited_ns;
    time->gauged = before->queued_ns >= 0 && (gauge->may_sleep || !slept);
    gauge->may_sleep = slept || time->ns >= LONG_RUN_NS;
    gauge->follows_threads = !gauge->sparing && time->parallel && time->ns >= LONG_RUN_NS;
    if (time->gauged && waited_ns > 0)
        time->waited_ns = waited_ns < time->ns ? waited_ns : time->ns;
}

void exectime_gauge_end(exectime_gauge *gauge, exectime_run_time *time)
{
    int64_t ended_ns = xt_now_ns();
    *time = (exectime_run_time){.ns = ended_ns - gauge->began_ns};
    if (!gauge->gauging)
        return;
    find_wait(gauge, time);
    if (ended_ns >= gauge->next_reference_ns) {
        gauge->reference_ns = time_reference(gauge);
        gauge->next_reference_ns = ended_ns + REFERENCE_PERIOD_NS;
    }
    time->reference_ns = gauge->reference_ns;
    if (gauge->sparing)
        gauge->next_gauging_ns = ended_ns + SPARING_FACTOR * time->reference_ns;
}

void exectime_gauge_free(exectime_gauge *gauge)
{
    free(gauge);
}
