/* A profile has a section for the main graph, for each subgraph that ran, and in some versions for
 * the inside of delegates. Each has a table of all rows, two tables that repeat them, and totals.
 */
#include "importers/litert/litert.h"

#include "importers/litert/row.h"
#include "importers/reader/text.h"
#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "store/model_hash.h"

#include <inttypes.h>
#include <stdlib.h>

#define TOTALS "Timings (microseconds):"

typedef enum section_kind { MAIN_GRAPH, SUBGRAPH, INSIDE_DELEGATES, INITIALIZATION } section_kind;

typedef struct section {
    section_kind kind;
    bool has_table;
    bool is_in_table;
    bool spans_all_runs;
    xt_litert_layout layout;
    size_t first_layer;
    double percent;
} section;

typedef struct reader {
    xt_means *means;
    section open;
    bool has_main_graph;
    xt_latency_summary latency;
    double section_ns[INITIALIZATION]; /* in all runs, by kind */
    double *percents;                  /* of each layer */
    size_t percent_capacity;
} reader;

static const char *after(const char *line, const char *text)
{
    const char *found = strstr(line, text);
    return found ? found + strlen(text) : NULL;
}

static double number_after(const char *line, const char *text, double fallback)
{
    const char *at = after(line, text);
    double number;
    return at && xt_text_number(at, &number) ? number : fallback;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static exectime_status *cut_short(void)
{
    return xt_error(EXECTIME_ERROR_FORMAT,
                    "its table of ops is not whole. adb logcat cuts long messages: save the "
                    "program's own output, or pass --profiling_output_csv_file");
}

/* The means are printed to the microsecond, and a run's calls rounded down. Where that leaves
 * nothing, and in a summary, a row's share of the total gives its time. */
static exectime_status *close_section(reader *file, const char *totals)
{
    const section *open = &file->open;
    xt_means *means = file->means;
    if (!file->percents || open->percent < 99 || open->percent > 101)
        return cut_short();
    const double count = number_after(totals, "count=", 0);
    const double last_ns = number_after(totals, "curr=", 0) * XT_MICROSECOND;
    const double total_ns =
        open->spans_all_runs
            ? last_ns
            : count * number_after(totals, "avg=", last_ns / XT_MICROSECOND) * XT_MICROSECOND;
    uint64_t runs = open->spans_all_runs ? 0 : (uint64_t)count;
    for (size_t i = open->first_layer; i < means->layer_count; i++) {
        xt_mean_layer *layer = &means->layers[i];
        const bool is_too_coarse = open->spans_all_runs || !layer->calls || layer->ns <= 0;
        layer->calls = layer->calls ? layer->calls : 1;
        if (open->spans_all_runs)
            runs = common_divisor(runs, layer->calls);
        else
            layer->calls = xt_multiply_count(layer->calls, runs);
        if (!layer->calls || total_ns > 1e16)
            return xt_error(EXECTIME_ERROR_FORMAT, "the line of totals makes no sense");
        if (is_too_coarse)
            layer->ns = total_ns * file->percents[i] / 100 / (double)layer->calls;
        file->section_ns[open->kind] += layer->ns * (double)layer->calls;
    }
    if (open->kind == MAIN_GRAPH || !means->runs)
        means->runs = runs;
    return NULL;
}

static exectime_status *add_row(reader *file, const xt_litert_row *row)
{
    xt_means *means = file->means;
    XT_TRY(XT_RESERVE(file->percents, file->percent_capacity, means->layer_count + 1));
    file->percents[means->layer_count] = row->percent;
    file->open.percent += row->percent;
    file->open.spans_all_runs |= row->spans_all_runs;
    return xt_means_add_layer(means,
                              &EXECTIME_STRUCT(exectime_op, .name = row->op, .label = row->label),
                              (uint64_t)row->calls, row->mean_ms * XT_MILLISECOND);
}

static exectime_status *open_table(reader *file, const xt_litert_layout *layout)
{
    section *open = &file->open;
    if (open->has_table) {
        open->is_in_table = false;
        return NULL;
    }
    if (open->kind == MAIN_GRAPH && file->has_main_graph)
        return xt_error(EXECTIME_ERROR_AMBIGUOUS,
                        "a second profile begins here: give each benchmark a file of its own");
    file->has_main_graph |= open->kind == MAIN_GRAPH;
    *open = (section){open->kind, true, true, false, *layout, file->means->layer_count, 0};
    return NULL;
}

/* What the benchmark says before its profile. Its last line with a count is of the timed runs. */
static exectime_status *read_preamble(reader *file, const char *line)
{
    const char *value;
    const double runs = number_after(line, "count=", 0);
    const double last_us = number_after(line, " curr=", -1);
    if (runs >= 1 && last_us >= 0)
        file->latency = (xt_latency_summary){
            .runs = (uint64_t)runs,
            .mean = number_after(line, " avg=", last_us) * XT_MICROSECOND,
            .median = number_after(line, " median=", 0) * XT_MICROSECOND,
            .min = number_after(line, " min=", 0) * XT_MICROSECOND,
            .max = number_after(line, " max=", 0) * XT_MICROSECOND,
        };
    if ((value = after(line, "The input model file size (MB): ")))
        file->means->model_hash = xt_hash_part(value);
    if ((value = after(line, "Num threads: [")) || (value = after(line, "for CPU inference: [")))
        return xt_means_add_setting(file->means, "threads", value);
    if ((value = after(line, "Explicitly applied ")))
        return xt_means_add_setting(file->means, "delegate", value);
    return NULL;
}

static exectime_status *read_line(reader *file, char *line)
{
    section *open = &file->open;
    xt_litert_layout layout;
    xt_litert_row row;
    if (strstr(line, "for Regular Benchmark Runs") && open->kind == INITIALIZATION)
        *open = (section){.kind = MAIN_GRAPH};
    if (open->kind == INITIALIZATION)
        return NULL;
    if (open->is_in_table && xt_litert_read_row(line, &open->layout, &row))
        return add_row(file, &row);
    if (xt_litert_read_heading(line, &layout))
        return open_table(file, &layout);
    if (strstr(line, TOTALS)) {
        XT_TRY(open->has_table ? close_section(file, line) : NULL);
        *open = (section){.kind = MAIN_GRAPH};
    } else if (open->has_table) {
        open->is_in_table &= !strstr(line, "Number of nodes executed");
    } else if (strstr(line, "for Benchmark Initialization")) {
        open->kind = INITIALIZATION;
    } else if (strstr(line, "Subgraph (index")) {
        open->kind = SUBGRAPH;
    } else if (strstr(line, "Delegate internal")) {
        open->kind = INSIDE_DELEGATES;
    } else if (!file->means->layer_count) {
        return read_preamble(file, line);
    }
    return NULL;
}

static bool holds(const xt_mean_layer *layer, section_kind kind)
{
    static const char *const callers[] = {"WHILE", "IF", "CALL_ONCE", "STABLEHLO_COMPOSITE", NULL};
    const char *name = layer->op->name;
    return kind == SUBGRAPH ? xt_is_one_of(name, callers) : strcasestr(name, "Delegate") != NULL;
}

/* The rows that hold a section include its time. The log does not say how they share it. */
static void take_off_nested(reader *file, section_kind kind)
{
    xt_mean_layer *layers = file->means->layers;
    double outer_ns = 0;
    for (size_t i = 0; i < file->means->layer_count; i++)
        outer_ns += holds(&layers[i], kind) ? layers[i].ns * (double)layers[i].calls : 0;
    for (size_t i = 0; outer_ns > 0 && i < file->means->layer_count; i++)
        if (holds(&layers[i], kind))
            layers[i].nested_ns = layers[i].ns * file->section_ns[kind] / outer_ns;
}

static exectime_status *finish(reader *file)
{
    xt_means *means = file->means;
    if (file->open.has_table)
        return cut_short();
    if (!means->layer_count)
        return xt_error(EXECTIME_ERROR_FORMAT, "this log of benchmark_model has no times of ops: "
                                               "run it with --enable_op_profiling=true");
    take_off_nested(file, SUBGRAPH);
    take_off_nested(file, INSIDE_DELEGATES);
    return file->latency.runs ? xt_means_add_latency(means, &file->latency) : NULL;
}

static exectime_status *read_lines(reader *file, xt_text_reader *text, const char *path)
{
    for (char *line;;) {
        XT_TRY(xt_error_within(xt_text_read_piece(text, '\n', &line), "%s", path));
        if (!line)
            return xt_error_within(finish(file), "%s", path);
        XT_TRY(xt_error_within(read_line(file, line), "%s:%" PRIu64, path, text->line));
    }
}

static exectime_status *read_log(xt_file_reading *reading)
{
    reader file = {.means = &reading->means};
    xt_text_reader text = {.input = reading->file.stream.input};
    xt_input_end_rewinding(text.input);
    file.means->backend = "litert";
    exectime_status *status = read_lines(&file, &text, reading->file.path);
    free(text.text);
    free(file.percents);
    return status;
}

static exectime_status *find_sign(xt_text_reader *text, bool *recognised)
{
    xt_litert_layout layout;
    for (char *line; !*recognised;) {
        XT_TRY(xt_text_read_piece(text, '\n', &line));
        if (!line)
            break;
        *recognised = xt_litert_read_heading(line, &layout) || strstr(line, "Inference (avg): ");
    }
    return NULL;
}

/* A log whose lines begin with a time in brackets passes for a JSON array at first sight. */
static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    if (file->kind != XT_FILE_OTHER && file->kind != XT_FILE_TRACE)
        return NULL;
    int byte;
    XT_TRY(xt_json_peek(&file->stream, &byte));
    if (byte == '[') {
        XT_TRY(xt_json_enter_array(&file->stream));
        XT_TRY(xt_json_peek(&file->stream, &byte));
    }
    XT_TRY(xt_json_rewind(&file->stream));
    if (byte == '{')
        return NULL;
    xt_text_reader text = {.input = file->stream.input};
    exectime_status *status = find_sign(&text, recognised);
    free(text.text);
    return status ? status : xt_json_rewind(&file->stream);
}

const xt_importer xt_litert_importer = {probe, read_log};
