#include "analysis/explain/findings.h"

#include "analysis/shared/output.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"

bool xt_is_phase_of(const char *name, const char *wanted)
{
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 &&
           (!name[length] || strncmp(name + length, ": ", 2) == 0);
}

static exectime_status *keep(xt_findings *findings, xt_finding finding)
{
    const char **texts[] = {&finding.where, &finding.evidence};
    for (size_t i = 0; i < XT_LENGTH(texts); i++) {
        char *copy = xt_arena_array(&findings->texts, strlen(*texts[i]) + 1, 1);
        if (!copy)
            return xt_no_memory();
        stpcpy(copy, *texts[i]);
        *texts[i] = copy;
    }
    XT_TRY(XT_RESERVE(findings->items, findings->capacity, findings->count + 1));
    findings->items[findings->count++] = finding;
    return NULL;
}

static exectime_status *apply_rules(const xt_evidence *evidence, xt_findings *findings)
{
    for (const xt_rule *rule = xt_rules; rule->kind; rule++) {
        xt_finding found[XT_MOST_OF_A_RULE] = {0};
        XT_TRY(rule->apply(evidence, found));
        for (xt_finding *one = found; one < found + XT_MOST_OF_A_RULE && one->ns > 0; one++) {
            one->kind = rule->kind;
            one->title = one->title ? one->title : rule->title;
            one->workload = evidence->workload;
            XT_TRY(keep(findings, *one));
        }
    }
    return NULL;
}

static exectime_status *judge(const xt_workload *workload, const xt_known_calls *known,
                              xt_findings *findings)
{
    xt_arena scratch = {0};
    xt_evidence evidence;
    exectime_status *status = xt_evidence_of(workload, known, &scratch, &evidence);
    if (!status && evidence.ops_ns > 0)
        status = apply_rules(&evidence, findings);
    xt_arena_release(&scratch);
    return status;
}

static int compare_gains(const void *left, const void *right)
{
    const xt_finding *a = left;
    const xt_finding *b = right;
    int order = (a->ns < b->ns) - (a->ns > b->ns);
    order = order ? order : xt_workload_key_compare(&a->workload->key, &b->workload->key);
    return order ? order : strcmp(a->evidence, b->evidence);
}

exectime_status *xt_findings_of(const xt_table *table, const char *workload, xt_findings *findings)
{
    *findings = (xt_findings){0};
    xt_known_calls known;
    exectime_status *status = xt_known_calls_of(table, &known);
    for (const xt_workload *one = table->workloads; one && !status; one = one->hh.next)
        if (!workload || xt_is_phase_of(one->key.name, workload))
            status = judge(one, &known, findings);
    xt_known_calls_release(&known);
    if (findings->count)
        qsort(findings->items, findings->count, sizeof *findings->items, compare_gains);
    return status;
}

void xt_findings_release(xt_findings *findings)
{
    free(findings->items);
    xt_arena_release(&findings->texts);
    *findings = (xt_findings){0};
}

json_object *xt_finding_to_json(const xt_finding *finding)
{
    char *text;
    if (asprintf(&text, "%s %s", finding->evidence, finding->advice) < 0)
        return NULL;
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "kind", finding->kind);
    xt_json_put_text(&object, "where", finding->where);
    xt_json_put_integer(&object, "ns", xt_ns_from_double(finding->ns));
    xt_json_put_text(&object, "text", text);
    xt_json_put_text(&object, "title", finding->title);
    xt_json_put_text(&object, "evidence", finding->evidence);
    xt_json_put_text(&object, "advice", finding->advice);
    xt_json_put_text(&object, "workload", finding->workload->key.name);
    xt_json_put_text(&object, "devices", finding->workload->key.devices);
    free(text);
    return object;
}
