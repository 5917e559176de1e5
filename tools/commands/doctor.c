/* exectime doctor: checks that this machine's clocks and OpenCL devices can be trusted. */
#include "tools/commands/doctor.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/ticks.h"
#include "tools/cli/cli.h"
#include "tools/cli/table.h"

#include <exectime/measure.h>
#include <exectime/samples.h>

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>

enum { TIMEOUT_KEY = CLI_FIRST_KEY };

/* Many ops last a few microseconds, so a clock must be finer and cheaper than that. */
#define COARSE_NS XT_MICROSECOND
#define COSTLY_NS (XT_MICROSECOND / 2)
#define SLEEP_NS (20 * XT_MILLISECOND)
#define SPIN_SECONDS 0.1
#define BUSY_SHARE 0.1
#define MAX_COUNTER_ERROR 0.001
#define MAX_ADVICE 16

static const char fix_clock[] =
    "Choose another source in /sys/devices/system/clocksource/clocksource0 (tsc on x86, "
    "arch_sys_counter on Arm), and unload any library that fakes the time.";
static const char fix_counter[] = "Set EXECTIME_CLOCK=monotonic to time ops with that clock.";
static const char fix_load[] =
    "Stop other programs while measuring, or keep to one thread and use \"exectime compare\".";

typedef struct diagnosis {
    xt_text_table table;
    const char *advice[MAX_ADVICE]; /* each different text once */
    size_t advice_count;
    bool failed;
} diagnosis;

static size_t number_advice(diagnosis *all, const char *advice)
{
    size_t index = 0;
    while (index < all->advice_count && all->advice[index] != advice)
        index++;
    if (index == all->advice_count && index < MAX_ADVICE)
        all->advice[all->advice_count++] = advice;
    return index + 1;
}

static void report(void *user, const char *check, const cli_finding *finding)
{
    static const char *const words[] = {"ok", "warning", "FAILED"};
    static const xt_style styles[] = {XT_GREEN, XT_YELLOW, XT_RED};
    diagnosis *all = user;
    all->failed |= finding->verdict == CLI_FAILED;
    xt_text_table_add(&all->table, "%s", check);
    if (finding->advice)
        xt_text_table_add(&all->table, "%s [%zu]", words[finding->verdict],
                          number_advice(all, finding->advice));
    else
        xt_text_table_add(&all->table, "%s", words[finding->verdict]);
    xt_text_table_style(&all->table, styles[finding->verdict]);
    xt_text_table_add(&all->table, "%s", finding->detail);
}

/* Consumes `failure`. */
static cli_finding broken_clock(exectime_status *failure)
{
    cli_finding finding = {.verdict = CLI_FAILED, .advice = fix_clock};
    snprintf(finding.detail, sizeof finding.detail, "%s", exectime_status_message(failure));
    exectime_status_free(failure);
    return finding;
}

/* The best of several repeats is the one that other programs disturbed least. */
static exectime_status *best_time(exectime_backend *cpu, exectime_measure_fn work, void *user,
                                  uint64_t number, int64_t *ns)
{
    exectime_measure_options options =
        EXECTIME_STRUCT(exectime_measure_options, .number = number, .repeat = 5);
    exectime_measurement *result;
    XT_TRY(exectime_measure(cpu, work, user, &options, &result));
    *ns = result->min_ns;
    exectime_measurement_free(result);
    return NULL;
}

typedef struct clock_probe {
    clockid_t id;
    int64_t last_ns;
    int64_t least_step_ns; /* 0 until it has advanced */
} clock_probe;

static exectime_status *read_clock(void *user)
{
    clock_probe *probe = user;
    struct timespec now;
    if (clock_gettime(probe->id, &now) != 0)
        return xt_system_error(errno, "it cannot be read");
    int64_t now_ns = now.tv_sec * XT_SECOND + now.tv_nsec;
    int64_t step_ns = probe->last_ns ? now_ns - probe->last_ns : 0;
    if (step_ns < 0 && probe->id != CLOCK_REALTIME)
        return xt_error(EXECTIME_ERROR_TIMER, "it ran backwards by %s",
                        xt_duration_text(-step_ns).text);
    if (step_ns > 0 && (!probe->least_step_ns || step_ns < probe->least_step_ns))
        probe->least_step_ns = step_ns;
    probe->last_ns = now_ns;
    return NULL;
}

static exectime_status *probe_clock(exectime_backend *cpu, clock_probe *probe, int64_t *cost_ns)
{
    XT_TRY(best_time(cpu, read_clock, probe, 2000, cost_ns));
    if (!probe->least_step_ns) {
        xt_sleep_ns(SLEEP_NS);
        XT_TRY(read_clock(probe));
    }
    return probe->least_step_ns ? NULL : xt_error(EXECTIME_ERROR_TIMER, "it does not advance");
}

static cli_finding check_clock(exectime_backend *cpu, clockid_t id)
{
    clock_probe probe = {.id = id};
    int64_t cost_ns = 0;
    exectime_status *failure = probe_clock(cpu, &probe, &cost_ns);
    if (failure)
        return broken_clock(failure);
    struct timespec claimed = {0};
    clock_getres(id, &claimed);
    cli_finding finding = {.verdict = CLI_PASSED};
    snprintf(finding.detail, sizeof finding.detail, "resolution %s, least step %s, %s a reading",
             xt_duration_text(claimed.tv_sec * XT_SECOND + claimed.tv_nsec).text,
             xt_duration_text(probe.least_step_ns).text, xt_duration_text(cost_ns).text);
    /* Ops are timed with this one, or checked against it. The others matter only to drivers, for
     * their stamps. */
    if (id == CLOCK_MONOTONIC && probe.least_step_ns > COARSE_NS + 2 * cost_ns)
        finding.verdict = CLI_FAILED;
    else if (id == CLOCK_MONOTONIC && cost_ns > COSTLY_NS)
        finding.verdict = CLI_WARNED;
    finding.advice = finding.verdict == CLI_PASSED ? NULL : fix_clock;
    return finding;
}

static exectime_status *take_nap(void *user)
{
    (void)user;
    xt_sleep_ns(SLEEP_NS);
    return NULL;
}

static cli_finding check_sleep(exectime_backend *cpu)
{
    int64_t ns;
    exectime_status *failure = best_time(cpu, take_nap, NULL, 1, &ns);
    if (failure)
        return broken_clock(failure);
    cli_finding finding = {.verdict = CLI_PASSED};
    if (ns < SLEEP_NS - SLEEP_NS / 100)
        finding = (cli_finding){.verdict = CLI_FAILED, .advice = fix_clock};
    else if (ns > SLEEP_NS + SLEEP_NS / 4)
        finding = (cli_finding){.verdict = CLI_WARNED, .advice = fix_load};
    snprintf(finding.detail, sizeof finding.detail, "%s read as %s",
             xt_duration_text(SLEEP_NS).text, xt_duration_text(ns).text);
    return finding;
}

static exectime_status *read_counter(void *latest)
{
    int64_t ticks = xt_ticks(true);
    if (ticks < *(int64_t *)latest)
        return xt_error(EXECTIME_ERROR_TIMER, "the processor's counter ran backwards");
    *(int64_t *)latest = ticks;
    return NULL;
}

/* Reads it on each core in turn, and on the first again, so that any that is ahead shows. */
static exectime_status *read_on_each_core(int64_t *latest)
{
    cpu_set_t allowed, one;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return NULL;
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < (size_t)2 * CPU_SETSIZE; i++) {
        CPU_ZERO(&one);
        CPU_SET(i % CPU_SETSIZE, &one);
        if (CPU_ISSET(i % CPU_SETSIZE, &allowed) && sched_setaffinity(0, sizeof one, &one) == 0)
            status = read_counter(latest);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
    return xt_error_within(status, "from one core to another");
}

static cli_finding check_counter(exectime_backend *cpu)
{
    cli_finding finding = {.verdict = CLI_PASSED};
    const char *unused_because = xt_counter_set_up();
    if (unused_because) {
        snprintf(finding.detail, sizeof finding.detail, "CLOCK_MONOTONIC, because %s",
                 unused_because);
        return finding;
    }
    xt_moment from = xt_moment_sharpest();
    int64_t latest = from.after, cost_ns = 0;
    exectime_status *failure = best_time(cpu, read_counter, &latest, 2000, &cost_ns);
    failure = failure ? failure : read_on_each_core(&latest);
    if (failure) {
        finding = broken_clock(failure);
        finding.advice = fix_counter;
        return finding;
    }
    xt_sleep_ns(SLEEP_NS);
    xt_moment to = xt_moment_sharpest();
    double error =
        fabs((double)(to.before - from.before) * xt_tick_ns(true) / (double)(to.ns - from.ns) - 1);
    if (error > MAX_COUNTER_ERROR)
        finding = (cli_finding){.verdict = CLI_FAILED, .advice = fix_counter};
    snprintf(finding.detail, sizeof finding.detail,
             "the processor's counter (" XT_COUNTER_SOURCE
             ") at %.1f MHz, %.4f%% from CLOCK_MONOTONIC, %s a reading",
             1000 / xt_tick_ns(true), 100 * error, xt_duration_text(cost_ns).text);
    return finding;
}

static exectime_status *check_load(diagnosis *all)
{
    exectime_gauge *gauge;
    XT_TRY(exectime_gauge_new(false, &gauge));
    exectime_run_time spin;
    exectime_gauge_begin(gauge);
    /* Not by the steady clock, which may be the one that is broken. */
    for (clock_t end = clock() + (clock_t)(SPIN_SECONDS * CLOCKS_PER_SEC); clock() < end;)
        continue;
    exectime_gauge_end(gauge, &spin);
    exectime_gauge_free(gauge);
    if (!spin.gauged || spin.ns <= 0)
        return NULL;
    double share = (double)spin.waited_ns / (double)spin.ns;
    cli_finding finding = {.verdict = CLI_PASSED};
    if (share >= BUSY_SHARE)
        finding = (cli_finding){.verdict = CLI_WARNED, .advice = fix_load};
    snprintf(finding.detail, sizeof finding.detail,
             "%sa thread waited for a core %.0f%% of the time",
             share >= BUSY_SHARE ? "the machine is busy: " : "", 100 * share);
    report(all, "Other programs", &finding);
    return NULL;
}

static exectime_status *check_host(diagnosis *all)
{
    static const struct {
        clockid_t id;
        const char *name;
    } clocks[] = {
        {CLOCK_MONOTONIC, "CLOCK_MONOTONIC"},
        {CLOCK_MONOTONIC_RAW, "CLOCK_MONOTONIC_RAW"},
        {CLOCK_REALTIME, "CLOCK_REALTIME"},
    };
    exectime_backend *cpu;
    XT_TRY(exectime_cpu_backend_new(NULL, &cpu));
    for (size_t i = 0; i < XT_LENGTH(clocks); i++) {
        cli_finding finding = check_clock(cpu, clocks[i].id);
        report(all, clocks[i].name, &finding);
    }
    cli_finding finding = check_sleep(cpu);
    report(all, "A timed sleep", &finding);
    finding = check_counter(cpu);
    report(all, "The clock for ops", &finding);
    exectime_backend_free(cpu);
    return check_load(all);
}

static exectime_status *on_option(void *timeout_seconds, int key, const char *value)
{
    (void)key;
    return cli_parse_count(value, 1, 86400, timeout_seconds);
}

int cli_doctor(int argc, char **argv)
{
    static const cli_option options[] = {
        {"timeout", TIMEOUT_KEY, "SECONDS", "How long an OpenCL device may take (default 60)"},
        {0},
    };
    static const cli_command command = {
        .name = "exectime doctor",
        .summary = "Check that this machine's clocks and OpenCL devices give times to trust.",
        .details =
            "Exits with 1 if a check fails, and says what to do. A warning means that "
            "times will be less exact, or that there is no OpenCL device. EXECTIME_CLOCK=monotonic "
            "times ops with that clock, not the processor's counter.",
        .example = "exectime doctor",
        .options = options,
        .on_option = on_option,
    };
    static const xt_column columns[] = {
        {"Check", XT_LEFT}, {"Result", XT_LEFT}, {"Detail", XT_PROSE}};
    uint64_t timeout_seconds = 60;
    cli_parse(&command, argc, argv, &timeout_seconds);

    diagnosis all = {.table = {.columns = columns, .column_count = XT_LENGTH(columns)}};
    exectime_status *status = check_host(&all);
#ifdef XT_HAVE_OPENCL
    if (!status)
        status = cli_check_opencl((int64_t)timeout_seconds * XT_SECOND, report, &all);
#else
    cli_note("this build lacks OpenCL, so only the clocks are checked");
#endif
    int printing = cli_fail(cli_table_print(&all.table));
    if (all.advice_count)
        cli_print("%s", "");
    for (size_t i = 0; i < all.advice_count; i++)
        cli_print("[%zu] %s", i + 1, all.advice[i]);
    if (status || printing)
        return cli_fail(status) | printing;
    return all.failed ? CLI_FINDING : CLI_DONE;
}
