/* exectime import */
#include "tools/cli/cli.h"

#include <exectime/import.h>

#include <inttypes.h>
#include <signal.h>

enum { MODEL = CLI_FIRST_KEY, BACKEND, DEVICE, WARMUP, AGAIN };

static exectime_status *on_option(void *user, int key, const char *value)
{
    exectime_import_options *options = user;
    switch (key) {
    case MODEL:
        return cli_set_once(&options->model, value);
    case BACKEND:
        XT_TRY(cli_set_once(&options->backend, value));
        return cli_check_backend(value);
    case DEVICE:
        return cli_set_once(&options->device, value);
    case WARMUP:
        XT_TRY(cli_parse_count(value, 0, INT64_MAX, &options->warmup_runs));
        options->warmup_runs = options->warmup_runs ? options->warmup_runs : EXECTIME_NO_WARMUP;
        return NULL;
    default:
        options->again = true;
        return NULL;
    }
}

static const cli_command command = {
    .name = "exectime import",
    .operands = "STORE FILE...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Add other runtimes' profiles, or other stores, to a store.",
    .details = "It reads ONNX Runtime's profiles, PyTorch's traces, the log of LiteRT's "
               "benchmark_model, OpenVINO's execution graph with its benchmark_report, trtexec's "
               "profile with its layer and timing files, and onert's exec_time.json. Files are "
               "known by their content, and may be gzipped; - is standard input. All are added, "
               "or none. A file that the store holds already is skipped, and a store that has "
               "grown since, or that overlaps, is refused. A new STORE is JSON if its name ends in "
               ".json, else SQLite. A long profile is sorted in $TMPDIR.",
    .example = "exectime import fleet.db profile.db ort-profile.json",
    .options =
        (const cli_option[]){
            {"model", MODEL, "M.onnx",
             "The model that ONNX Runtime's profile ran, for the weights and attributes that it "
             "lacks"},
            {"backend", BACKEND, "B", "The id for a profile's ops, in place of its provider"},
            {"device", DEVICE, "NAME", "The device for times that name none"},
            CLI_WORKLOAD_OPTION("The name for runs and layers that have none, such as the model's"),
            CLI_SETTING_OPTION("A setting that changes costs, such as threads=4; may be repeated"),
            {"warmup", WARMUP, "RUNS",
             "How many runs of a profile to leave out (default: ONNX Runtime's first, unless it "
             "is the only one)"},
            {"again", AGAIN, NULL, "Add the files even if that counts samples twice"},
            {0},
        },
    .on_option = on_option,
};

static void show_progress(void *unused, const char *path, uint64_t done, uint64_t total)
{
    (void)unused;
    if (total)
        cli_progress("reading %s: %d%%", path, (int)(100.0 * (double)done / (double)total));
    else
        cli_progress("reading %s", path);
}

static void show_warning(void *unused, const char *message)
{
    (void)unused;
    cli_warn("%s", message);
}

static void show_result(void *unused, const exectime_import_result *result)
{
    (void)unused;
    if (result->skipped) {
        cli_note(
            "%s: skipped: %s (--again adds it once more, as is needed after \"exectime forget\")",
            result->path, result->skipped);
        return;
    }
    if (result->joined) {
        cli_print("%s: read together with %s", result->path, result->joined);
        return;
    }
    char runs[64] = "";
    char warmup[96] = "";
    if (result->runs)
        snprintf(runs, sizeof runs, ", from %" PRIu64 " run%s", result->runs,
                 cli_plural(result->runs));
    if (result->warmup_runs)
        snprintf(warmup, sizeof warmup,
                 "; left out %" PRIu64 " warm-up run%s with %" PRIu64 " sample%s",
                 result->warmup_runs, cli_plural(result->warmup_runs), result->warmup_samples,
                 cli_plural(result->warmup_samples));
    cli_print("%s: imported %" PRIu64 " sample%s in %" PRIu64 " %s%s%s", result->path,
              result->samples, cli_plural(result->samples), result->entries,
              result->entries == 1 ? "entry" : "entries", runs, warmup);
    if (result->renamed)
        cli_note("%s: another model has that workload's name, so this one is \"%s\"", result->path,
                 result->renamed);
    if (result->added_setting)
        cli_note("%s: it ran on a pool of threads, so the CPU's device has the setting %s",
                 result->path, result->added_setting);
}

int cli_import(int argc, char **argv)
{
    exectime_import_options options =
        EXECTIME_STRUCT(exectime_import_options, .progress = show_progress, .warn = show_warning,
                        .report = show_result);
    cli_operands operands = cli_parse(&command, argc, argv, &options);
    options.workload = cli_selection()->workload;
    options.settings = cli_selection()->settings;
    options.setting_count = cli_selection()->setting_count;
    /* Under `ulimit -f`, a failed write is then reported and cleaned up. */
    signal(SIGXFSZ, SIG_IGN);
    exectime_store *store;
    exectime_status *status = exectime_store_open(operands.values[0], NULL, &store);
    if (!status)
        status = exectime_store_import(store, (const char *const *)operands.values + 1,
                                       operands.count - 1, &options);
    cli_progress_end();
    exectime_store_free(store);
    return cli_fail(status);
}
