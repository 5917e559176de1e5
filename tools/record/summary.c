#include "tools/record/summary.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/base/units.h"
#include "tools/cli/cli.h"

#include <inttypes.h>

#define SHOWN_ROWS 5

typedef struct ranked {
    const xt_series *series;
    uint64_t count;
    int64_t total_ns;
} ranked;

static void rank(ranked top[SHOWN_ROWS], const xt_series *series)
{
    ranked row = {.series = series};
    for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next) {
        row.count += entry->stats.count;
        row.total_ns = xt_add_ns(row.total_ns, entry->stats.total_ns);
    }
    for (size_t i = 0; i < SHOWN_ROWS && row.series; i++) {
        if (top[i].series && top[i].total_ns >= row.total_ns)
            continue;
        ranked displaced = top[i];
        top[i] = row;
        row = displaced;
    }
}

static void print_times(const record_intake *intake)
{
    const uint64_t *counts = intake->counts;
    const int64_t *ns = intake->total_ns;
    uint64_t transfers = counts[RECORD_TO_DEVICE] + counts[RECORD_TO_HOST];
    int64_t transfer_ns = xt_add_ns(ns[RECORD_TO_DEVICE], ns[RECORD_TO_HOST]);
    cli_note("%" PRIu64 " kernel%s in %s, %" PRIu64 " transfer%s in %s, %" PRIu64
             " other command%s in %s",
             counts[RECORD_KERNEL], cli_plural(counts[RECORD_KERNEL]),
             xt_duration_text(ns[RECORD_KERNEL]).text, transfers, cli_plural(transfers),
             xt_duration_text(transfer_ns).text, counts[RECORD_OTHER],
             cli_plural(counts[RECORD_OTHER]), xt_duration_text(ns[RECORD_OTHER]).text);

    ranked top[SHOWN_ROWS] = {0};
    for (const xt_series *series = intake->table.series; series; series = series->hh.next)
        rank(top, series);
    double whole = (double)ns[RECORD_KERNEL] + (double)ns[RECORD_OTHER] + (double)transfer_ns;
    for (const ranked *row = top; row < top + SHOWN_ROWS && row->series; row++) {
        const xt_series_key *key = &row->series->key;
        cli_note("%6s  %s%s%s: %" PRIu64 " in %s", xt_share_text((double)row->total_ns, whole).text,
                 key->transfer ? key->backend : "", key->transfer ? " → " : "", key->name,
                 row->count, xt_duration_text(row->total_ns).text);
    }
    if (counts[RECORD_KERNEL] && !ns[RECORD_KERNEL])
        cli_warn("every kernel took 0 ns: this driver's event stamps do not seem to work");
}

static const char *why_no_kernel(const uint64_t *counters)
{
    if (counters[RECORD_ENQUEUED])
        return "the program enqueued none that could be timed";
    if (counters[RECORD_QUEUES])
        return "the program made an OpenCL queue but enqueued nothing; it may have fallen back on "
               "the CPU (OpenCV DNN does, without OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES=1)";
    if (counters[RECORD_CONTEXTS])
        return "the program made an OpenCL context but no queue, or calls its driver without an "
               "ICD loader";
    if (counters[RECORD_UNHOOKED_CONTEXTS])
        return "the program's OpenCL driver could not be hooked";
    return "no process made an OpenCL context. If the program should have, check that it finds a "
           "device (OpenCV takes only GPUs, without OPENCV_OPENCL_DEVICE=:CPU:), and that it is "
           "not static, setuid, or started with LD_PRELOAD cleared";
}

static void warn_untimed(uint64_t count, const char *cause)
{
    if (count)
        cli_warn("%" PRIu64 " command%s could not be timed: %s %s", count, cli_plural(count),
                 count == 1 ? "it" : "they", cause);
}

static void print_losses(const record_intake *intake, const uint64_t *counters)
{
    warn_untimed(counters[RECORD_FAILED], xt_event_state_cause(XT_EVENT_FAILED));
    warn_untimed(counters[RECORD_UNPROFILED], xt_event_state_cause(XT_EVENT_UNPROFILED));
    warn_untimed(counters[RECORD_BACKWARDS], xt_event_state_cause(XT_EVENT_BACKWARDS));
    warn_untimed(counters[RECORD_DROPPED], "came while too many others were pending");

    uint64_t settled = intake->refused + counters[RECORD_FAILED] + counters[RECORD_UNPROFILED] +
                       counters[RECORD_BACKWARDS] + counters[RECORD_DROPPED];
    for (size_t kind = 0; kind < XT_LENGTH(intake->counts); kind++)
        settled += intake->counts[kind];
    if (counters[RECORD_ENQUEUED] > settled)
        warn_untimed(counters[RECORD_ENQUEUED] - settled,
                     "had not finished, or had not been collected, when the program ended");

    if (intake->refused)
        cli_warn("%" PRIu64 " sample%s could not be kept: %s", intake->refused,
                 cli_plural(intake->refused), exectime_status_message(intake->first_refusal));
    if (intake->rounded)
        cli_warn("past %d different sizes and shapes, %" PRIu64 " sample%s lost the shape and had "
                 "the size rounded down by under 2%%",
                 RECORD_MAX_ENTRIES, intake->rounded, cli_plural(intake->rounded));
    if (counters[RECORD_UNHOOKED_CONTEXTS])
        cli_warn("%" PRIu64 " OpenCL context%s went unrecorded: only drivers behind an ICD loader "
                 "(cl_khr_icd) can be hooked",
                 counters[RECORD_UNHOOKED_CONTEXTS],
                 cli_plural(counters[RECORD_UNHOOKED_CONTEXTS]));
    if (counters[RECORD_COMMAND_BUFFER_LOOKUPS])
        cli_warn("the program looked up clEnqueueCommandBufferKHR: commands in command buffers "
                 "are not recorded");
}

void record_print_summary(const record_intake *intake, const record_channel *channel)
{
    uint64_t counters[RECORD_COUNTERS];
    for (size_t i = 0; i < RECORD_COUNTERS; i++)
        counters[i] = atomic_load(&channel->counters[i]);
    if (intake->table.series)
        print_times(intake);
    if (!intake->counts[RECORD_KERNEL])
        cli_warn("no kernel was recorded: %s", why_no_kernel(counters));
    print_losses(intake, counters);
}
