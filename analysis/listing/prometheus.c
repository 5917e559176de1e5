/* Prometheus's text format. No label holds a shape or a layer, and the series are capped. */
#include "analysis/listing/listing.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "store/conditions.h"

#include <inttypes.h>

enum { MOST_WORKLOADS = 100, MOST_OPS = 500 };

/* Names past a cap count only in the sums of all. A series for "the rest" would fall when a name
 * moved out of it, and a counter must not fall. */
enum { RUNS, OPS, TRANSFERS, KINDS };
typedef struct total {
    uint64_t calls;
    int64_t ns;
    size_t series;
} total;

/* The same bounds for every store, so that a fleet's histograms add up: 10 µs to 70 s. */
static const int64_t bound_steps[] = {10, 15, 20, 30, 50, 70};
#define LEAST_UNIT_NS XT_MICROSECOND
#define GREATEST_UNIT_NS XT_SECOND

static void write_label(FILE *stream, const char *before, const char *name, const char *value)
{
    fprintf(stream, "%s%s=\"", before, name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            putc('\\', stream);
        putc(*value == '\n' ? 'n' : *value, stream);
    }
    putc('"', stream);
}

static xt_short_text seconds_text(int64_t ns)
{
    xt_short_text result;
    int length = snprintf(result.text, sizeof result.text, "%" PRId64 ".%09" PRId64, ns / XT_SECOND,
                          ns % XT_SECOND);
    while (result.text[length - 1] == '0')
        length--;
    result.text[length - (result.text[length - 1] == '.')] = '\0';
    return result;
}

static void write_heading(FILE *stream, const char *name, const char *type, const char *help)
{
    fprintf(stream, "# HELP exectime_%s %s\n# TYPE exectime_%s %s\n", name, help, name, type);
}

/* Leaves the braces open. */
static void begin_workload(FILE *stream, const char *metric, const xt_workload_row *row)
{
    fprintf(stream, "exectime_%s", metric);
    write_label(stream, "{", "workload", row->about.name);
    write_label(stream, ",", "devices", row->about.devices);
}

/* A run that was not timed is stored with the latency of a timed one near it, or with 0. Scaling
 * the timed runs here instead would let a count fall, which Prometheus takes for a restart. */
static total runs_within(const xt_workload *workload, int64_t bound_ns)
{
    const xt_stats *parts[] = {&workload->latency, xt_workload_values(workload, XT_SLOWED_LATENCY),
                               xt_workload_values(workload, XT_SKIPPED_RUNS)};
    total sum = {0};
    for (size_t part = 0; part < XT_LENGTH(parts); part++) {
        const xt_histogram *times = &parts[part]->times;
        sum.ns = xt_add_ns(sum.ns, parts[part]->total_ns);
        for (size_t i = 0; bound_ns >= parts[part]->min_ns && i < times->length; i++)
            if ((part < 2 || times->buckets[i].index) &&
                xt_bucket_floor_ns(times->buckets[i].index) <= bound_ns)
                sum.calls = xt_add_count(sum.calls, times->buckets[i].count);
    }
    return sum;
}

/* Also those whose latency is not known. */
static uint64_t count_runs(const xt_workload *workload)
{
    uint64_t seen = xt_add_count(workload->latency.count,
                                 xt_workload_values(workload, XT_SLOWED_LATENCY)->count);
    return xt_add_count(seen > workload->timed_runs ? seen : workload->timed_runs,
                        xt_workload_values(workload, XT_SKIPPED_RUNS)->count);
}

static void write_latency(FILE *stream, const xt_workload_row *row)
{
    for (int64_t unit = LEAST_UNIT_NS; unit <= GREATEST_UNIT_NS; unit *= 10)
        for (size_t i = 0; i < XT_LENGTH(bound_steps); i++) {
            int64_t bound_ns = bound_steps[i] * unit;
            begin_workload(stream, "run_duration_seconds_bucket", row);
            fprintf(stream, ",le=\"%s\"} %" PRIu64 "\n", seconds_text(bound_ns).text,
                    runs_within(row->source, bound_ns).calls);
        }
    total all = runs_within(row->source, INT64_MAX);
    begin_workload(stream, "run_duration_seconds_bucket", row);
    fprintf(stream, ",le=\"+Inf\"} %" PRIu64 "\n", all.calls);
    begin_workload(stream, "run_duration_seconds_sum", row);
    fprintf(stream, "} %s\n", seconds_text(all.ns).text);
    begin_workload(stream, "run_duration_seconds_count", row);
    fprintf(stream, "} %" PRIu64 "\n", all.calls);
}

static void add_to(total *sum, uint64_t calls, int64_t ns)
{
    *sum = (total){xt_add_count(sum->calls, calls), xt_add_ns(sum->ns, ns), sum->series + 1};
}

static int compare_runs(const void *left, const void *right)
{
    const xt_workload_row *a = left;
    const xt_workload_row *b = right;
    uint64_t of_a = count_runs(a->source), of_b = count_runs(b->source);
    int order = (of_a < of_b) - (of_a > of_b);
    return order ? order : xt_workload_key_compare(&a->source->key, &b->source->key);
}

static void write_workloads(xt_listing *listing, total *runs)
{
    FILE *stream = listing->output.stream;
    xt_workload_row *rows = listing->workloads;
    size_t count = listing->workload_count;
    for (size_t i = 0; i < count; i++)
        add_to(runs, count_runs(rows[i].source), runs_within(rows[i].source, INT64_MAX).ns);
    if (count > MOST_WORKLOADS) {
        qsort(rows, count, sizeof *rows, compare_runs);
        count = MOST_WORKLOADS;
    }
    write_heading(stream, "run_duration_seconds", "histogram", "Latency of a workload's runs.");
    for (size_t i = 0; i < count; i++)
        write_latency(stream, &rows[i]);
    for (int timed = 0; timed < 2; timed++) {
        const char *name = timed ? "timed_runs_total" : "runs_total";
        write_heading(stream, name, "counter",
                      timed ? "Runs whose ops were timed." : "All runs of a workload.");
        for (size_t i = 0; i < count; i++) {
            begin_workload(stream, name, &rows[i]);
            fprintf(stream, "} %" PRIu64 "\n",
                    timed ? rows[i].source->timed_runs : count_runs(rows[i].source));
        }
    }
    write_heading(stream, "workload_op_seconds_total", "counter",
                  "Self time of all of a workload's ops.");
    for (size_t i = 0; i < count; i++) {
        begin_workload(stream, "workload_op_seconds_total", &rows[i]);
        fprintf(stream, "} %s\n", seconds_text(rows[i].self_ns).text);
    }
}

static void write_op(FILE *stream, const exectime_entry *entry, bool seconds)
{
    fprintf(stream, "exectime_%s_%s_total", entry->op ? "op" : "transfer",
            seconds ? "seconds" : "calls");
    write_label(stream, "{", "backend", entry->backend);
    write_label(stream, ",", "device", entry->device);
    write_label(stream, ",", entry->op ? "op" : "to", entry->op ? entry->op : entry->to);
    if (!entry->op)
        write_label(stream, ",", "to_device", entry->to_device);
    write_label(stream, ",", "quantized", entry->quantized ? "true" : "false");
    if (seconds)
        fprintf(stream, "} %s\n", seconds_text(entry->self_ns).text);
    else
        fprintf(stream, "} %" PRIu64 "\n", entry->count);
}

/* The rows come heaviest first. */
static total write_counter(FILE *stream, const xt_op_rows *rows, bool transfers, bool seconds)
{
    total sum = {0};
    for (size_t i = 0; i < rows->count; i++) {
        exectime_entry entry = xt_row_describe(rows->items[i].row);
        if (!entry.count || !entry.op != transfers)
            continue;
        add_to(&sum, entry.count, entry.self_ns);
        if (sum.series <= MOST_OPS)
            write_op(stream, &entry, seconds);
    }
    return sum;
}

static exectime_status *write_ops(xt_listing *listing, total totals[KINDS])
{
    static const struct {
        const char *name;
        const char *help;
        bool transfers;
        bool seconds;
    } counters[] = {
        {"op_seconds_total", "Self time of an op on a device.", false, true},
        {"op_calls_total", "Times that an op ran on a device.", false, false},
        {"transfer_seconds_total", "Time of copies between two devices.", true, true},
        {"transfer_calls_total", "Copies between two devices.", true, false},
    };
    xt_op_rows rows;
    exectime_status *status = xt_op_rows_of(listing, &rows);
    if (!status)
        qsort(rows.items, rows.count, sizeof *rows.items, xt_op_row_compare_times);
    for (size_t i = 0; !status && i < XT_LENGTH(counters); i++) {
        write_heading(listing->output.stream, counters[i].name, "counter", counters[i].help);
        totals[counters[i].transfers ? TRANSFERS : OPS] = write_counter(
            listing->output.stream, &rows, counters[i].transfers, counters[i].seconds);
    }
    xt_op_rows_release(&rows);
    return status;
}

static void write_totals(xt_output *output, const total *totals, size_t count)
{
    static const struct {
        const char *name;
        const char *series;
        size_t most;
    } kinds[KINDS] = {{"run", "workloads", MOST_WORKLOADS},
                      {"op", "ops", MOST_OPS},
                      {"transfer", "transfers", MOST_OPS}};
    write_heading(output->stream, "all_seconds_total", "counter",
                  "Time of all runs, ops or transfers, with those that have no series.");
    for (size_t i = 0; i < count; i++)
        fprintf(output->stream, "exectime_all_seconds_total{kind=\"%s\"} %s\n", kinds[i].name,
                seconds_text(totals[i].ns).text);
    write_heading(output->stream, "all_calls_total", "counter",
                  "Number of all runs, ops or transfers, with those that have no series.");
    for (size_t i = 0; i < count; i++) {
        fprintf(output->stream, "exectime_all_calls_total{kind=\"%s\"} %" PRIu64 "\n",
                kinds[i].name, totals[i].calls);
        if (totals[i].series > kinds[i].most)
            xt_output_note(output, "%zu %s past the first %zu count only in exectime_all_*",
                           totals[i].series - kinds[i].most, kinds[i].series, kinds[i].most);
    }
}

exectime_status *xt_write_prometheus(xt_listing *listing)
{
    total totals[KINDS] = {0};
    write_workloads(listing, &totals[RUNS]);
    if (listing->by == XT_BY_WORKLOAD)
        listing->written = listing->workload_count;
    else
        XT_TRY(write_ops(listing, totals));
    write_totals(&listing->output, totals, listing->by == XT_BY_WORKLOAD ? RUNS + 1 : KINDS);
    return NULL;
}
