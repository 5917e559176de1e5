/* exectime report */
#include "analysis/views/report.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/overwrite.h"
#include "store/store.h"
#include "tools/cli/cli.h"

#include <errno.h>

#define PAGE_START "<!DOCTYPE html>"

enum { BASELINE = CLI_FIRST_KEY, OUTPUT };

typedef struct paths {
    const char *store;
    const char *baseline;
    const char *output;
} paths;

static exectime_status *on_option(void *user, int key, const char *value)
{
    paths *self = user;
    *(key == BASELINE ? &self->baseline : &self->output) = value;
    return NULL;
}

static exectime_status *check(void *user)
{
    const paths *self = user;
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
            {"baseline", BASELINE, "OLD", 0, "Also show what changed since this store", 0},
            {"output", OUTPUT, "FILE.html", 0,
             "The page to write, or - for standard output. Only an earlier page is overwritten", 0},
            {0},
        },
    .on_option = on_option,
    .check = check,
};

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0;
}

static exectime_status *write_page(const xt_report *report, const char *path)
{
    FILE *stream = is_standard_output(path) ? stdout : fopen(path, "we");
    if (!stream)
        return xt_system_error(errno, "%s", path);
    exectime_status *status = xt_report_write(report, stream);
    bool failed = ferror(stream);
    if (((stream == stdout ? fflush(stream) : fclose(stream)) != 0 || failed) && !status)
        status = xt_system_error(errno, "%s", path);
    return status;
}

static exectime_status *compare_and_write(const paths *self, xt_report report)
{
    exectime_store *baseline = NULL;
    XT_TRY(cli_open_read_only(self->baseline, &baseline));
    xt_comparison comparison = {0};
    exectime_status *status =
        xt_compare(&baseline->table, report.table, XT_DEFAULT_THRESHOLD_PERCENT, &comparison);
    /* Two runs often keep one name in different folders. */
    bool same_name = strcmp(basename(self->baseline), report.name) == 0;
    report.baseline_name = same_name ? self->baseline : basename(self->baseline);
    report.comparison = &comparison;
    if (!status)
        status = write_page(&report, self->output);
    xt_comparison_release(&comparison);
    exectime_store_free(baseline);
    return status;
}

int cli_report(int argc, char **argv)
{
    paths self = {0};
    self.store = cli_parse(&command, argc, argv, &self).values[0];
    exectime_store *store = NULL;
    exectime_status *status = is_standard_output(self.output)
                                  ? NULL
                                  : xt_check_overwrite(self.output, "page", PAGE_START);
    if (!status)
        status = cli_open_read_only(self.store, &store);
    if (!status) {
        const xt_report report = {.name = basename(self.store), .table = &store->table};
        status =
            self.baseline ? compare_and_write(&self, report) : write_page(&report, self.output);
    }
    exectime_store_free(store);
    return cli_fail(status);
}
