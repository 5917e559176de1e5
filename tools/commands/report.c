/* exectime report */
#include "libprofiler/base/path.h"
#include "tools/cli/cli.h"

#include <exectime/analysis.h>

#include <signal.h>
#include <string.h>

enum { BASELINE = CLI_FIRST_KEY, OUTPUT, THRESHOLD };

typedef struct settings {
    const char *store;
    const char *baseline;
    const char *output;
    double threshold; /* negative for the default */
} settings;

static exectime_status *on_option(void *user, int key, const char *value)
{
    settings *self = user;
    if (key == THRESHOLD)
        return cli_parse_decimal(value, &self->threshold);
    *(key == BASELINE ? &self->baseline : &self->output) = value;
    return NULL;
}

static exectime_status *check(void *user)
{
    const settings *self = user;
    if (self->threshold >= 0 && !self->baseline)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "--threshold needs --baseline");
    return self->output ? NULL : xt_error(EXECTIME_ERROR_ARGUMENT, "--output is required");
}

static const cli_command command = {
    .name = "exectime report",
    .operands = "STORE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write a store as one HTML page that works offline.",
    .example = "exectime report profile.db --baseline old.db --output report.html",
    .options =
        (const cli_option[]){
            {"baseline", BASELINE, "OLD", "Also show what changed since this store"},
            {"threshold", THRESHOLD, "PERCENT",
             "How much a time must grow since then to be a regression (default: 25)"},
            {"output", OUTPUT, "FILE.html",
             "The page to write, or - for standard output. Only an earlier report is overwritten"},
            CLI_WORKLOAD_OPTION("Only the workloads of this name"),
            CLI_CHOOSE_SETTING_OPTION,
            {0},
        },
    .on_option = on_option,
    .check = check,
};

static const char *file_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : xt_path_name(path);
}

static exectime_status *write_page(const settings *self, exectime_store *store,
                                   exectime_store *baseline)
{
    exectime_report_options options =
        EXECTIME_STRUCT(exectime_report_options, .name = file_name(self->store),
                        .workload = cli_selection()->workload, .baseline = baseline,
                        .threshold_percent = self->threshold < 0 ? NULL : &self->threshold);
    /* Two runs often keep one name in different folders. */
    if (baseline)
        options.baseline_name = strcmp(file_name(self->baseline), options.name) == 0
                                    ? self->baseline
                                    : file_name(self->baseline);
    /* Under `ulimit -f`, a failed write is then reported and cleaned up. */
    signal(SIGXFSZ, SIG_IGN);
    return strcmp(self->output, "-") == 0
               ? exectime_store_report(store, &options, stdout)
               : exectime_store_save_report(store, &options, self->output);
}

int cli_report(int argc, char **argv)
{
    settings self = {.threshold = -1};
    self.store = cli_parse(&command, argc, argv, &self).values[0];
    if (self.baseline && strcmp(self.baseline, "-") == 0 && strcmp(self.store, "-") == 0)
        return cli_fail(xt_error(EXECTIME_ERROR_ARGUMENT, "only one store can be standard input"));
    exectime_store *store = NULL;
    exectime_store *baseline = NULL;
    exectime_status *status = cli_open_read_only(self.store, &store);
    if (!status && self.baseline)
        status = cli_open_read_only(self.baseline, &baseline);
    if (!status)
        status = write_page(&self, store, baseline);
    exectime_store_free(baseline);
    exectime_store_free(store);
    return cli_fail(status);
}
