/* A store as one HTML page, whose sources are in page/. */
#include "analysis/explain/findings.h"
#include "analysis/report/data.h"
#include "analysis/report/entry_data.h"
#include "analysis/report/page.h"
#include "analysis/report/pair_data.h"
#include "analysis/report/workload_data.h"
#include "analysis/shared/sums.h"
#include "analysis/shared/undisturbed.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/escape.h"
#include "libprofiler/base/json_put.h"
#include "libprofiler/base/overwrite.h"
#include "libprofiler/base/replace.h"
#include "libprofiler/base/sized.h"
#include "store/store.h"

#include <fcntl.h>
#include <unistd.h>

#define DATA_MARKER "<!-- data -->"

/* How the page of every release begins, and nobody else's. */
#define PAGE_START                                                                                 \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"                      \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "                  \
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"                                   \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                   \
    "<title>exectime report</title>"

enum { MOST_CHANGES_OF_A_KIND = 1000 };
#define LOCK_TIMEOUT_NS (60 * XT_SECOND)

static void write_changes(const xt_diff *diff, xt_output *output)
{
    xt_json_lines lines = xt_report_begin_data(output, "changes");
    size_t written[XT_CHANGE_KINDS] = {0};
    for (size_t i = 0; diff && i < diff->entries.change_count; i++) {
        const xt_change *change = &diff->entries.changes[i];
        if (change->kind == XT_UNCHANGED || written[change->kind]++ >= MOST_CHANGES_OF_A_KIND)
            continue;
        json_object *object = xt_change_to_json(change);
        xt_json_put_text(&object, "change", xt_change_kind_name(change->kind));
        xt_json_lines_add(&lines, object);
    }
    xt_report_end_data(&lines);
}

static json_object *device_changes_json(const xt_comparison *comparison)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < comparison->device_change_count; i++) {
        const xt_device_change *change = &comparison->device_changes[i];
        json_object *object = json_object_new_object();
        xt_json_put_text(&object, "backend", change->backend);
        xt_json_put_text(&object, "old_device", change->old_device);
        xt_json_put_text(&object, "new_device", change->new_device);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

/* A file's name need not be UTF-8, as the page must. */
static void put_file_name(json_object **object, const char *field, const char *name)
{
    char *escaped = xt_escape_text(name);
    xt_json_put(object, field, escaped ? json_object_new_string(escaped) : NULL);
    free(escaped);
}

static json_object *about_json(const exectime_report_options *options, const xt_diff *diff)
{
    json_object *object = json_object_new_object();
    put_file_name(&object, "name", options->name ? options->name : "report");
    xt_json_put_text(&object, "version", exectime_version());
    xt_json_put_bool(&object, "of_workload", options->workload);
    if (!diff)
        return object;
    const xt_comparison *entries = &diff->entries;
    put_file_name(&object, "baseline",
                  options->baseline_name ? options->baseline_name : "the baseline");
    xt_json_put_text(&object, "verdict", xt_verdict_name(diff->verdict));
    xt_json_put_integer(&object, "old_total_ns", entries->old_total_ns);
    xt_json_put_integer(&object, "new_total_ns", entries->new_total_ns);
    xt_json_put_integer(&object, "added_ns", entries->added_ns);
    xt_json_put_integer(&object, "removed_ns", entries->removed_ns);
    for (xt_change_kind kind = 0; kind < XT_CHANGE_KINDS; kind++)
        xt_json_put_integer(&object, xt_change_kind_name(kind), (int64_t)entries->counts[kind]);
    xt_json_put(&object, "device_changes", device_changes_json(entries));
    return object;
}

typedef struct report {
    exectime_report_options options;
    exectime_store *store;
    exectime_store *baseline;
    xt_diff diff;
    xt_table layers; /* these stand in for entries if a workload was chosen */
} report;

static exectime_status *write_findings(const report *self, xt_output *output)
{
    xt_findings findings;
    exectime_status *status = xt_findings_of(&self->store->table, NULL, &findings);
    xt_json_lines lines = xt_report_begin_data(output, "findings");
    for (size_t i = 0; !status && i < findings.count && i < XT_MOST_FINDINGS; i++)
        xt_json_lines_add(&lines, xt_finding_to_json(&findings.items[i]));
    xt_report_end_data(&lines);
    xt_findings_release(&findings);
    return status;
}

static exectime_status *write_data(report *self, xt_output *output)
{
    const xt_table *table = &self->store->table;
    xt_diff *diff = self->baseline ? &self->diff : NULL;
    xt_json_lines about = xt_report_begin_data(output, "about");
    xt_json_lines_add(&about, about_json(&self->options, diff));
    xt_report_end_data(&about);
    write_changes(diff, output);
    /* The verdict and its changes are diff's, which needs the times as they were measured. */
    XT_TRY(xt_leave_waits_out(&self->store->table));
    XT_TRY(self->baseline ? xt_leave_waits_out(&self->baseline->table) : NULL);
    XT_TRY(self->options.workload ? xt_table_of_layers(table, &self->layers) : NULL);
    XT_TRY(write_findings(self, output));
    XT_TRY(xt_report_write_roofs(table, output));
    XT_TRY(xt_report_write_pairs(table, self->baseline ? &self->baseline->table : NULL, output));
    XT_TRY(xt_report_write_entries(self->options.workload ? &self->layers : table, output));
    return xt_report_write_workloads(table, diff, output);
}

static exectime_status *write_page(report *self, FILE *stream)
{
    xt_output output = {.stream = stream};
    exectime_status *status = NULL;
    for (const char *const *line = xt_report_page; *line && !status && !xt_output_failed(&output);
         line++) {
        if (strcmp(*line, DATA_MARKER) == 0)
            status = write_data(self, &output);
        else
            fprintf(stream, "%s\n", *line);
    }
    return xt_output_finish(&output, status);
}

static exectime_status *prepare(report *self, exectime_store *store,
                                const exectime_report_options *options)
{
    XT_TRY(xt_sized_read(&self->options, sizeof self->options, options, "exectime_report_options"));
    const char *workload = self->options.workload;
    XT_TRY(xt_private_copy(store, workload, &self->store));
    if (!self->options.baseline)
        return NULL;
    XT_TRY(xt_error_within(xt_private_copy(self->options.baseline, workload, &self->baseline),
                           "the baseline"));
    return xt_diff_tables(&self->baseline->table, &self->store->table,
                          self->options.threshold_percent, workload, &self->diff);
}

static exectime_status *finish(report *self, exectime_status *status)
{
    xt_diff_release(&self->diff);
    xt_table_release(&self->layers);
    exectime_store_free(self->baseline);
    exectime_store_free(self->store);
    return status;
}

exectime_status *exectime_store_report(exectime_store *store,
                                       const exectime_report_options *options, FILE *stream)
{
    if (!store || !stream)
        return xt_null_argument(__func__);
    report self = {0};
    exectime_status *status = prepare(&self, store, options);
    return finish(&self, status ? status : write_page(&self, stream));
}

/* Takes a stream that may have failed to open. */
static exectime_status *write_and_close(report *self, FILE *stream)
{
    if (!stream)
        return xt_system_error(errno, "cannot open it for writing");
    exectime_status *status = write_page(self, stream);
    if (fclose(stream) != 0 && !status)
        status = xt_system_error(errno, "cannot write it");
    return status;
}

static exectime_status *fill(void *user, int descriptor)
{
    int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = own < 0 ? NULL : fdopen(own, "w");
    if (!stream && own >= 0)
        close(own);
    return write_and_close(user, stream);
}

static exectime_status *save(report *self, const char *path)
{
    /* A pipe, a device or a file that the caller holds open must not be replaced by a file. */
    struct stat about;
    bool descriptor = strcmp(path, "/dev/stdout") == 0 || strncmp(path, "/dev/fd/", 8) == 0;
    if (descriptor || (stat(path, &about) == 0 && !S_ISREG(about.st_mode)))
        return write_and_close(self, fopen(path, "we"));
    xt_locked_file file;
    exectime_status *status = xt_file_lock(path, LOCK_TIMEOUT_NS, &file);
    if (!status)
        status = xt_file_replace(&file, fill, self);
    xt_file_unlock(&file);
    return status;
}

exectime_status *exectime_store_save_report(exectime_store *store,
                                            const exectime_report_options *options,
                                            const char *path)
{
    if (!store || !path)
        return xt_null_argument(__func__);
    XT_TRY(xt_check_overwrite(path, "report", PAGE_START));
    report self = {0};
    exectime_status *status = prepare(&self, store, options);
    return finish(&self, status ? status : xt_error_within(save(&self, path), "%s", path));
}
