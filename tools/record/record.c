/* exectime record: runs a command with the devices' modules loaded, and stores what they send. */
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/settings.h"
#include "observer/trace/event_file.h"
#include "store/file/file.h"
#include "tools/cli/cli.h"
#include "tools/record/child.h"
#include "tools/record/environment.h"
#include "tools/record/summary.h"
#include "tools/record/workload.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAIN_INTERVAL_NS (20 * XT_MILLISECOND)
#define SAVE_INTERVAL_NS XT_SECOND
#define SAVE_TIME_SHARE 10

typedef struct recording {
    const char *store_path;
    const char *trace_path;
    uint64_t runs; /* 0 if the user did not say */
    record_channel *channel;
    xt_mutex mutex; /* guards the intake while the saver runs */
    record_intake intake;
    record_workload workload;
    xt_workload *recorded; /* in the end */
    record_child child;
} recording;

enum { KEY_TRACE = CLI_FIRST_KEY, KEY_RUNS };

static exectime_status *on_option(void *user, int key, const char *value)
{
    recording *self = user;
    if (key == KEY_RUNS)
        return cli_parse_count(value, 1, INT64_MAX, &self->runs);
    self->trace_path = value;
    return NULL;
}

static const cli_command command = {
    .name = "exectime record",
    .operands = "STORE -- COMMAND...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .runs_its_operands = true,
    .summary = "Run a command, and add the time of every OpenCL or CUDA kernel and copy that it or "
               "its children launch to STORE.",
    .details = "A kernel is an op of the backend \"opencl\" or \"cuda\", with its work sizes as "
               "the shape, and is a layer of the workload. Copies to and from the device are "
               "transfers. A summary goes to standard error, and the exit status is the command's.",
    .example = "exectime record profile.db --trace trace.json -- python3 infer.py",
    .options =
        (const cli_option[]){
            {"trace", KEY_TRACE, "FILE", "Also write a timeline, as Chrome trace JSON"},
            CLI_WORKLOAD_OPTION("The name to keep the program's runs and layers under"),
            CLI_SETTING_OPTION("What changes its costs, such as power=low; may be repeated"),
            {"runs", KEY_RUNS, "N", "How many inferences it does, if its runs are not found"},
            {0},
        },
    .on_option = on_option,
};

static exectime_status *save_draft(recording *self)
{
    xt_workload *so_far;
    xt_mutex_lock(&self->mutex);
    exectime_status *status = record_runs_workload(&self->intake.runs, 0, true, &so_far);
    xt_mutex_unlock(&self->mutex);
    if (!status)
        status = record_workload_draft(&self->workload, self->intake.store, so_far);
    xt_workloads_free(&so_far);
    return status ? status : exectime_store_save(self->intake.store);
}

/* A thread of its own, because waiting for a store's lock must not hold up samples or signals. What
 * a failed save leaves is kept for the next, and the last one reports its failure. */
static void *keep_saving(void *user)
{
    recording *self = user;
    uint64_t saved_bytes = 0;
    int64_t due_ns = xt_now_ns() + SAVE_INTERVAL_NS;
    for (; !atomic_load(&self->channel->closed); xt_sleep_ns(DRAIN_INTERVAL_NS)) {
        int64_t now_ns = xt_now_ns();
        uint64_t received_bytes = atomic_load(&self->channel->received_bytes);
        if (now_ns < due_ns || received_bytes == saved_bytes)
            continue;
        exectime_status *failure = save_draft(self);
        if (!failure)
            saved_bytes = received_bytes;
        exectime_status_free(failure);
        due_ns = now_ns + SAVE_INTERVAL_NS + (xt_now_ns() - now_ns) * SAVE_TIME_SHARE;
    }
    return NULL;
}

/* An earlier timeline is replaced only once the command has started. */
static exectime_status *prepare_timeline(recording *self)
{
    struct stat about;
    const char *path = self->trace_path;
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, W_OK) == 0)
        return xt_event_file_check(path);
    return xt_timeline_create(path, &self->intake.timeline);
}

static exectime_status *check_selection(const exectime_selection *selection)
{
    char named[XT_MAX_NAME_BYTES + 1];
    XT_TRY(xt_device_with_settings("", selection->settings, selection->setting_count, named));
    return selection->workload
               ? xt_text_check(selection->workload, XT_MAX_NAME_BYTES, "the workload's name")
               : NULL;
}

static exectime_status *prepare(recording *self)
{
    XT_TRY(check_selection(cli_selection()));
    const char *name = cli_selection()->workload;
    XT_TRY(record_workload_begin(&self->workload, self->store_path, name ? name : ""));
    char channel_path[64];
    self->channel = record_channel_create(channel_path, sizeof channel_path);
    if (!self->channel)
        return xt_system_error(errno, "cannot make shared memory");
    self->channel->timeline = self->trace_path;
    XT_TRY(record_prepare_environment(channel_path));
    XT_TRY(exectime_store_open(self->store_path, NULL, &self->intake.store));
    /* A store that cannot be written should show now, not after hours. */
    XT_TRY(exectime_store_check_writable(self->intake.store));
    XT_TRY(exectime_store_save(self->intake.store));
    XT_TRY(record_intake_start(&self->intake, cli_selection()));
    return self->trace_path ? prepare_timeline(self) : NULL;
}

static bool drain(recording *self)
{
    xt_mutex_lock(&self->mutex);
    bool drained = record_intake_drain(&self->intake, self->channel);
    xt_mutex_unlock(&self->mutex);
    return drained;
}

static exectime_status *follow_command(recording *self)
{
    xt_thread_handle saver;
    bool saving = xt_thread_start(&saver, keep_saving, self) == 0;
    bool drained = true;
    while (!record_child_await(&self->child, drained ? DRAIN_INTERVAL_NS : 0))
        drained = drain(self);
    atomic_store(&self->channel->closed, true);
    while (!drain(self))
        ;
    if (saving)
        xt_thread_join(saver);
    record_intake_finish(&self->intake);
    exectime_status *unfinished = record_runs_workload(&self->intake.runs, self->runs,
                                                       self->child.status != 0, &self->recorded);
    if (!unfinished)
        unfinished = record_workload_finish(&self->workload, self->intake.store, self->recorded);
    exectime_status *unsaved = exectime_store_save(self->intake.store);
    if (!unsaved)
        return unfinished;
    exectime_status_free(unfinished);
    return unsaved;
}

int cli_record(int argc, char **argv)
{
    recording self = {.mutex = XT_MUTEX_INIT, .workload.rescuer = -1};
    cli_operands operands = cli_parse(&command, argc, argv, &self);
    self.store_path = operands.values[0];
    char **recorded = operands.values + 1;

    exectime_status *status = prepare(&self);
    if (!status)
        status = record_child_start(recorded, &self.child);
    bool failed = false;
    if (!status) {
        if (self.trace_path && !self.intake.timeline && !self.child.start_error)
            failed =
                cli_fail(xt_timeline_create(self.trace_path, &self.intake.timeline)) != CLI_DONE;
        status = follow_command(&self);
        if (self.child.start_error)
            cli_fail(xt_system_error(self.child.start_error, "cannot run %s", recorded[0]));
        else
            record_print_summary(&self.intake, self.recorded, self.channel,
                                 self.child.left_processes);
    }
    failed |= cli_fail(status) != CLI_DONE;
    failed |= cli_fail(xt_timeline_close(self.intake.timeline)) != CLI_DONE;
    record_workload_end(&self.workload);
    xt_workloads_free(&self.recorded);
    record_intake_release(&self.intake);
    exectime_store_free(self.intake.store);
    /* A recording that was lost must not look like a success. */
    return failed && self.child.status == 0 ? CLI_BAD_INPUT : record_child_imitate(&self.child);
}
