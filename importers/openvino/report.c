/* benchmark_report.csv and .json are both lists of names and values. The Python program and the
 * C++ one spell the names differently. */
#include "importers/openvino/openvino.h"

#include "importers/reader/text.h"
#include "importers/reader/words.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <stdlib.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A figure is 0 until it is found. */
typedef struct report {
    xt_means *means;
    double mean_ms, median_ms, min_ms, max_ms, runs;
} report;

static exectime_status *take(report *self, const char *name, const char *value)
{
    name += *name == '-';
    if (strcmp(name, "nthreads") == 0)
        return xt_means_add_setting(self->means, "threads", value);
    if (strcmp(name, "infer_precision") == 0)
        return xt_means_add_setting(self->means, "precision", value);
    if (xt_is_one_of(name, WORDS("target device", "target_device")) && strcmp(value, "CPU") != 0)
        return xt_means_add_setting(self->means, "device", value);
    double *figure = NULL;
    if (xt_is_one_of(name, WORDS("avg latency", "Average latency (ms)", "latency_avg")))
        figure = &self->mean_ms;
    if (xt_is_one_of(name, WORDS("latency (ms)", "Median latency (ms)", "latency_median")))
        figure = &self->median_ms;
    if (xt_is_one_of(name, WORDS("min latency", "Min latency (ms)", "latency_min")))
        figure = &self->min_ms;
    if (xt_is_one_of(name, WORDS("max latency", "Max latency (ms)", "latency_max")))
        figure = &self->max_ms;
    if (xt_is_one_of(name, WORDS("total number of iterations", "iterations_num")))
        figure = &self->runs;
    const char *end = figure ? xt_text_number(value, figure) : "";
    if (!end || *end)
        return xt_error(EXECTIME_ERROR_FORMAT,
                        "\"%s\" should be a number such as 1.5, and is \"%.50s\"", name, value);
    return NULL;
}

static char *unquote(char *cell)
{
    cell += strspn(cell, " \"");
    char *end = strchr(cell, '\0');
    while (end > cell && strchr(" \"", end[-1]))
        *--end = '\0';
    return cell;
}

/* A spreadsheet may save it with commas or tabs for its semicolons. */
static exectime_status *read_rows(report *self, xt_text_reader *text)
{
    for (char *line;;) {
        XT_TRY(xt_text_read_piece(text, '\n', &line));
        if (!line)
            return NULL;
        const char separator[] = {line[strcspn(line, ";,\t")], '\0'};
        char *name = strsep(&line, separator);
        if (line)
            XT_TRY(take(self, unquote(name), unquote(strsep(&line, separator))));
    }
}

static exectime_status *read_members(report *self, xt_json_stream *stream)
{
    json_object *parts;
    XT_TRY(xt_json_read(stream, &parts));
    json_object_object_foreach (parts, part_name, part) {
        (void)part_name;
        if (!json_object_is_type(part, json_type_object))
            continue;
        json_object_object_foreach (part, name, value) {
            const char *text = value ? json_object_get_string(value) : "";
            XT_TRY(text ? take(self, name, text) : xt_no_memory());
        }
    }
    return xt_json_finish(stream);
}

static exectime_status *read_figures(xt_means *means, xt_json_stream *stream)
{
    report self = {.means = means};
    xt_text_reader text = {.input = stream->input};
    int byte;
    XT_TRY(xt_json_peek(stream, &byte));
    exectime_status *status = byte == '{' ? read_members(&self, stream) : read_rows(&self, &text);
    free(text.text);
    XT_TRY(status);
    /* Older versions give only the median. */
    const double ms = self.mean_ms > 0 ? self.mean_ms : self.median_ms;
    if (ms <= 0 || self.runs < 1)
        return xt_error(
            EXECTIME_ERROR_FORMAT,
            "this report of benchmark_app lacks the latency or the number of iterations");
    means->runs = (uint64_t)self.runs;
    return xt_means_add_latency(means, &(xt_latency_summary){means->runs, ms * XT_MILLISECOND,
                                                             self.median_ms * XT_MILLISECOND,
                                                             self.min_ms * XT_MILLISECOND,
                                                             self.max_ms * XT_MILLISECOND});
}

static exectime_status *read_report(xt_file_reading *reading)
{
    reading->means.backend = "openvino";
    reading->means.needs = "the execution graph that benchmark_app writes to -exec_graph_path";
    return xt_error_within(read_figures(&reading->means, &reading->file.stream), "%s",
                           reading->file.path);
}

/* As an object of objects, the JSON form passes for onert's at first sight. */
static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    if (file->kind != XT_FILE_ONERT && file->kind != XT_FILE_OTHER)
        return NULL;
    return xt_text_opens_with(file->stream.input,
                              file->kind == XT_FILE_ONERT ? "\"configuration_setup\""
                                                          : "Configuration setup",
                              recognised);
}

const xt_importer xt_openvino_report_importer = {probe, read_report};
