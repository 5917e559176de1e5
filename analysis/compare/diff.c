/* exectime_store_diff: its options, and what a reader should know beside the result. */
#include "analysis/compare/diff.h"

#include "analysis/shared/key_text.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "store/conditions.h"
#include "store/store.h"

#include <inttypes.h>

#define NOTED_SLOWDOWN 1.1

static void note_entries(const xt_comparison *found, xt_output *output)
{
    if (found->verdict == EXECTIME_VERDICT_NOTHING_IN_COMMON)
        xt_output_note(
            output,
            "nothing can be judged: the stores have no entry in common (of one backend, op, "
            "size and shape)");
    else if (found->verdict == EXECTIME_VERDICT_TOO_FEW_SAMPLES && found->counts[XT_ADDED])
        xt_output_note(
            output,
            "too little can be judged: %s of the new store's time is in entries that were "
            "added or have too few samples (under %d in a store), and only %s in the others",
            xt_duration_text(found->unjudged_ns).text, XT_COMPARE_MIN_SAMPLES,
            xt_duration_text(found->new_total_ns).text);
    else if (found->verdict == EXECTIME_VERDICT_TOO_FEW_SAMPLES)
        xt_output_note(
            output,
            "too few samples to judge: an entry needs %d in each store, so measure more runs",
            XT_COMPARE_MIN_SAMPLES);
    else if (found->counts[XT_UNJUDGED])
        xt_output_note(output,
                       "entries with too few samples (under %d in a store) are not judged: %zu",
                       XT_COMPARE_MIN_SAMPLES, found->counts[XT_UNJUDGED]);
}

static void note_conditions(const xt_run_change *change, xt_output *output)
{
    const char *name = xt_workload_title(change->after->about.name);
    const xt_latency_change *run = &change->latency;
    xt_conditions before = xt_workload_conditions(change->before->source);
    xt_conditions after = xt_workload_conditions(change->after->source);
    if (run->busy)
        xt_output_note(output, "workload %s ran on a busy machine, so %s", name,
                       run->too_noisy ? "its times may say more of the machine than of the model"
                                      : "its waits for a core are left out");
    if (fabs(log(run->slowdown)) > log(NOTED_SLOWDOWN))
        xt_output_note(
            output, "for workload %s, the machine itself was %.1f times %s the second time", name,
            fmax(run->slowdown, 1 / run->slowdown), run->slowdown > 1 ? "slower" : "faster");
    if (before.means || after.means)
        xt_output_note(output, "workload %s has only means, so its noise is not known", name);
    if (before.slowed != after.slowed && run->old_ns >= 0 && run->new_ns >= 0)
        xt_output_note(
            output,
            "the latency of workload %s is not judged: the %s one includes the profiler's cost",
            name, before.slowed ? "old" : "new");
    else if (run->kind == XT_UNJUDGED && !run->too_noisy && (run->old_ns >= 0 || run->new_ns >= 0))
        xt_output_note(output,
                       "workload %s has too few runs to judge its latency: %" PRIu64 " and %" PRIu64
                       ", and it needs %d in each store",
                       name, change->before->about.runs, change->after->about.runs,
                       XT_COMPARE_MIN_SAMPLES);
}

static void note_workload(const xt_diff *diff, const xt_run_change *change, xt_output *output)
{
    if (!change->before && diff->by_runs)
        xt_output_note(output, "workload %s on \"%s\" is not judged, as the old store lacks it",
                       xt_workload_title(change->after->about.name), change->after->about.devices);
    if (!change->before || !change->after)
        return;
    const exectime_workload *before = &change->before->about;
    const exectime_workload *after = &change->after->about;
    if (!diff->entries.device_change_count && strcmp(before->devices, after->devices) != 0)
        xt_output_note(output, "workload %s ran on \"%s\" and then on \"%s\"",
                       xt_workload_title(after->name), before->devices, after->devices);
    note_conditions(change, output);
}

static void note_caveats(const xt_diff *diff, xt_output *output)
{
    for (size_t i = 0; i < diff->entries.device_change_count; i++) {
        const xt_device_change *change = &diff->entries.device_changes[i];
        xt_output_note(output,
                       "%s is compared by its id across two devices: \"%s\" and then \"%s\"",
                       change->backend, change->old_device, change->new_device);
    }
    bool has_runs = false, has_pair = false;
    for (const xt_run_change *change = diff->runs; change < diff->runs + diff->run_count;
         change++) {
        note_workload(diff, change, output);
        has_runs |= (change->after ? change->after : change->before)->about.runs > 0;
        has_pair |= change->before && change->after;
    }
    if (diff->replaced)
        xt_output_note(output, "a workload went while another came, so this is no pass: give the "
                               "two one name, or choose what to judge with --workload");
    if (has_runs && !has_pair)
        xt_output_note(output, "no workload is in both stores, so only entries are compared: "
                               "more calls of an op, or time between ops, cannot be seen");
    if (!diff->by_runs)
        note_entries(&diff->entries, output);
}

static exectime_status *compare_and_write(const exectime_store *before, const exectime_store *after,
                                          const exectime_diff_options *options, FILE *stream,
                                          exectime_verdict *verdict)
{
    bool json = options->format && strcmp(options->format, "json") == 0;
    if (options->format && !json && strcmp(options->format, "table") != 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the format \"%s\" is not one of: table, json",
                        options->format);

    xt_output output = {
        .stream = stream, .colour = options->colour, .note = options->warn, .user = options->user};
    xt_diff diff;
    exectime_status *status = xt_diff_tables(&before->table, &after->table,
                                             options->threshold_percent, options->workload, &diff);
    if (!status) {
        note_caveats(&diff, &output);
        if (stream)
            (json ? xt_write_diff_json : xt_write_diff_table)(&diff, &output);
    }
    status = xt_output_finish(&output, status);
    if (!status && verdict)
        *verdict = diff.verdict;
    xt_diff_release(&diff);
    return status;
}

exectime_status *exectime_store_diff(exectime_store *old_store, exectime_store *new_store,
                                     const exectime_diff_options *options, FILE *stream,
                                     exectime_verdict *verdict)
{
    if (verdict)
        *verdict = EXECTIME_VERDICT_ERROR;
    if (!old_store || !new_store)
        return xt_null_argument(__func__);
    exectime_diff_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_diff_options"));
    exectime_store *before;
    exectime_store *after;
    XT_TRY(xt_error_within(xt_private_copy(old_store, own.workload, &before), "the old store"));
    exectime_status *status =
        xt_error_within(xt_private_copy(new_store, own.workload, &after), "the new store");
    if (!status)
        status = compare_and_write(before, after, &own, stream, verdict);
    exectime_store_free(before);
    exectime_store_free(after);
    return status;
}
