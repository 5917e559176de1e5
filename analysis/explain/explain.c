/* exectime_store_explain: findings as text and as JSON. */
#include "analysis/explain/findings.h"
#include "analysis/shared/key_text.h"
#include "analysis/shared/output.h"
#include "analysis/shared/undisturbed.h"
#include "analysis/shared/workloads.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/escape.h"
#include "libprofiler/base/sized.h"
#include "store/store.h"

enum { INDENT = 3, NARROWEST_TEXT = 40, WIDEST_TEXT = 100 };

static void write_paragraph(xt_output *output, const char *text)
{
    size_t width = xt_text_width(output->stream);
    width = width < NARROWEST_TEXT ? NARROWEST_TEXT : width > WIDEST_TEXT ? WIDEST_TEXT : width;
    char *escaped = xt_escape_text(text);
    output->out_of_memory |= !escaped;
    for (const char *rest = escaped; rest && *rest; rest += strspn(rest, " ")) {
        size_t columns, length = xt_text_fit(rest, width - INDENT, &columns);
        const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
        length = space && space > rest ? (size_t)(space - rest) : length;
        fprintf(output->stream, "%*s%.*s\n", INDENT, "", (int)length, rest);
        rest += length;
    }
    free(escaped);
}

static void write_finding(xt_output *output, const xt_finding *finding, size_t number, bool named)
{
    const xt_workload *workload = finding->workload;
    fprintf(output->stream, "%s%s%zu. %s: up to %s%s to gain%s\n", number > 1 ? "\n" : "",
            output->colour ? "\033[1m" : "", number, finding->title,
            xt_duration_text(xt_ns_from_double(finding->ns)).text,
            workload->timed_runs ? " a run" : "", output->colour ? "\033[0m" : "");
    if (named)
        xt_output_line(output, "%*s%s on %s", INDENT, "", xt_workload_title(workload->key.name),
                       workload->key.devices);
    write_paragraph(output, finding->evidence);
    write_paragraph(output, finding->advice);
}

static exectime_status *write_findings(const xt_findings *findings, bool json, bool named,
                                       xt_output *output)
{
    xt_json_lines lines = {.output = output};
    for (size_t i = 0; i < findings->count; i++) {
        if (json)
            xt_json_lines_add(&lines, xt_finding_to_json(&findings->items[i]));
        else
            write_finding(output, &findings->items[i], i + 1, named);
    }
    if (json) {
        xt_json_lines_end(&lines);
        putc('\n', output->stream);
    }
    return xt_output_finish(output, NULL);
}

/* A name that the store lacks gets an error that lists those that it has. */
static exectime_status *count_chosen(exectime_store *copy, const char *name, size_t *count)
{
    *count = 0;
    for (const xt_workload *one = copy->table.workloads; one; one = one->hh.next)
        *count += !name || xt_is_phase_of(one->key.name, name);
    exectime_store *none = NULL;
    exectime_status *status = name && !*count ? xt_private_copy(copy, name, &none) : NULL;
    exectime_store_free(none);
    return status;
}

exectime_status *exectime_store_explain(exectime_store *store,
                                        const exectime_explain_options *options, FILE *stream,
                                        size_t *count)
{
    if (!store)
        return xt_null_argument(__func__);
    exectime_explain_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_explain_options"));
    bool json = own.format && strcmp(own.format, "json") == 0;
    if (own.format && !json && strcmp(own.format, "table") != 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the format \"%s\" is not one of: table, json",
                        own.format);
    exectime_store *copy;
    XT_TRY(xt_private_copy(store, NULL, &copy));
    xt_findings findings = {0};
    size_t chosen, top = own.top ? own.top : XT_MOST_FINDINGS;
    exectime_status *status = count_chosen(copy, own.workload, &chosen);
    status = status ? status : xt_leave_waits_out(&copy->table);
    status = status ? status : xt_findings_of(&copy->table, own.workload, &findings);
    findings.count = findings.count < top ? findings.count : top;
    if (!status && stream)
        status = write_findings(&findings, json, chosen > 1,
                                &(xt_output){.stream = stream, .colour = own.colour});
    if (count)
        *count = status ? 0 : findings.count;
    xt_findings_release(&findings);
    exectime_store_free(copy);
    return status;
}
