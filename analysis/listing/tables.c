/* The tables for people: the workloads' latency first, and then their layers or the ops. */
#include "analysis/listing/listing.h"
#include "analysis/shared/key_text.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <inttypes.h>

/* About what the columns of numbers take in the table of workloads. */
#define NUMBERS_WIDTH 56

static void add_time(xt_text_table *cells, int64_t ns)
{
    xt_text_table_add(cells, "%s", xt_known_duration_text(ns).text);
}

static void add_workload(const xt_workload_row *row, bool with_devices, xt_text_table *cells)
{
    xt_text_table_add(cells, "%s", xt_workload_title(row->about.name));
    xt_text_table_add(cells, "%" PRIu64, row->about.runs);
    add_time(cells, row->about.median_ns);
    xt_text_table_style(cells, XT_BOLD);
    add_time(cells, row->conditions.means ? -1 : row->about.p90_ns);
    add_time(cells, row->about.mean_ns);
    add_time(cells, row->about.ops_ns);
    /* The cost of timing would pass for the model's own. */
    add_time(cells, row->conditions.slowed ? -1 : row->outside_ns);
    xt_text_table_add(cells, "%s",
                      row->peak_bytes < 0 ? "" : xt_size_text((uint64_t)row->peak_bytes).text);
    xt_text_table_add(cells, "%.*s", with_devices ? xt_devices_label_length(row->about.devices) : 0,
                      row->about.devices);
    xt_text_table_style(cells, XT_DIM);
}

static void write_remarks(xt_listing *listing)
{
    for (xt_remark remark = 0; remark < XT_REMARKS; remark++) {
        size_t count = 0;
        char text[XT_REMARK_SIZE];
        for (size_t i = 0; i < listing->workload_count; i++)
            count += xt_workload_remark(&listing->workloads[i], remark, text);
        /* What is the same for all is said once. */
        bool once = count == listing->workload_count && (count == 1 || remark != XT_WAS_BUSY);
        for (size_t i = 0; count && i < (once ? 1 : listing->workload_count); i++)
            if (xt_workload_remark(&listing->workloads[i], remark, text))
                xt_output_line(&listing->output, "%s%s%s",
                               once ? "" : xt_workload_title(listing->workloads[i].about.name),
                               once ? "" : ": ", text);
    }
}

/* Devices that all workloads share come under the table, where they would crowd out names. */
static const char *devices_set_apart(const xt_listing *listing)
{
    const char *devices = listing->workload_count ? listing->workloads->about.devices : "";
    size_t longest = 0;
    for (size_t i = 0; i < listing->workload_count; i++) {
        const exectime_workload *about = &listing->workloads[i].about;
        if (strcmp(about->devices, devices) != 0)
            return NULL;
        longest = strlen(about->name) > longest ? strlen(about->name) : longest;
    }
    size_t width = xt_text_width(listing->output.stream);
    return devices[0] && longest + NUMBERS_WIDTH + strlen(devices) > width ? devices : NULL;
}

static void write_workloads(xt_listing *listing)
{
    static const xt_column columns[] = {{"Workload", XT_LEFT},
                                        {"Runs", XT_RIGHT},
                                        {"Median", XT_RIGHT},
                                        {"p90", XT_RIGHT},
                                        {"Mean", XT_RIGHT_OPTIONAL},
                                        {"In ops", XT_RIGHT},
                                        {"Outside ops", XT_RIGHT_OPTIONAL},
                                        {"Peak memory", XT_RIGHT},
                                        {"Devices", XT_LEFT}};
    xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    const char *apart = devices_set_apart(listing);
    for (size_t i = 0; i < listing->workload_count; i++)
        add_workload(&listing->workloads[i], !apart, &cells);
    xt_output_table(&listing->output, &cells);
    if (apart) {
        cells = (xt_text_table){.columns = &columns[XT_LENGTH(columns) - 1], .column_count = 1};
        xt_text_table_add(&cells, "%.*s", xt_devices_label_length(apart), apart);
        xt_output_table(&listing->output, &cells);
    }
    write_remarks(listing);
}

static void write_tokens(xt_listing *listing)
{
    const xt_column columns[] = {{"Workload", XT_LEFT},
                                 {"Context up to", XT_RIGHT},
                                 {"Per token", XT_RIGHT},
                                 {"Tokens", XT_RIGHT}};
    xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (size_t i = 0; i < listing->workload_count; i++) {
        xt_token_time times[XT_MOST_CONTEXTS];
        size_t count = xt_token_times(listing->workloads[i].source, times);
        for (size_t at = 0; at < count; at++) {
            xt_text_table_add(&cells, "%s", xt_workload_title(listing->workloads[i].about.name));
            xt_text_table_add(&cells, "%" PRId64, times[at].context);
            add_time(&cells, times[at].median_ns);
            xt_text_table_add(&cells, "%" PRIu64, times[at].count);
        }
    }
    fputs(cells.cell_count ? "\n" : "", listing->output.stream);
    xt_output_table(&listing->output, &cells);
}

exectime_status *xt_write_tables(xt_listing *listing)
{
    const xt_table *table = listing->table;
    bool of_ops = listing->by == XT_BY_ENTRY || listing->by == XT_BY_OP;
    if (!table->workloads && (!table->series || !of_ops))
        fputs(table->series ? "The store has entries, but no runs or layers.\n"
                            : "The store is empty.\n",
              listing->output.stream);
    write_workloads(listing);
    if (listing->by == XT_BY_OP || listing->by == XT_BY_WORKLOAD)
        write_tokens(listing);
    if (of_ops)
        return xt_write_op_table(listing);
    if (listing->by == XT_BY_WORKLOAD)
        listing->written = listing->workload_count;
    for (size_t i = 0; listing->by != XT_BY_WORKLOAD && i < listing->workload_count; i++)
        XT_TRY(xt_write_layer_tables(listing, &listing->workloads[i]));
    return NULL;
}
