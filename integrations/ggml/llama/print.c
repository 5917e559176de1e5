#include "integrations/ggml/llama/job.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/json_put.h"
#include "tools/cli/cli.h"
#include "tools/cli/table.h"

#include <stdlib.h>

#define MEBIBYTE (1024.0 * 1024)

/* For a shell, to be freed; NULL without memory. llama-bench spells some flags in its own way. */
static char *spell_flags(const request *asked, const llama_flags *flags, bool bench)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    if (bench)
        fprintf(out, "-p 0 -d %u -fa 1", asked->depth);
    else /* the server's default of several slots would take more memory for some caches */
        fprintf(out, "-c %u -np 1 -fit off -fa on", asked->context_size);
    fprintf(out, " -t %d -dev %s", asked->threads, ggml_backend_dev_name(asked->gpu));
    if (asked->cache_type != GGML_TYPE_F16)
        fprintf(out, " -ctk %s -ctv %s", ggml_type_name(asked->cache_type),
                ggml_type_name(asked->cache_type));
    fprintf(out, " -ngl %d", flags->gpu_layers);
    if (flags->host_cache)
        fputs(bench ? " -nkvo 1" : " -nkvo", out);
    size_t count = 0;
    for (const struct llama_model_tensor_buft_override *rule = flags->overrides; rule->pattern;
         rule++)
        fprintf(out, "%s%s=%s",
                !count++ ? " -ot '"
                : bench  ? ";"
                         : ",",
                rule->pattern, ggml_backend_buft_name(rule->buft));
    fputs(count ? "'" : "", out);
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}

static double per_second(int64_t token_ns)
{
    return 1e9 / (double)(token_ns > 0 ? token_ns : 1);
}

static json_object *describe(const request *asked, const candidate *raced)
{
    json_object *object = json_object_new_object();
    xt_json_put(&object, "name", json_object_new_string(raced->name));
    for (int bench = 0; bench < 2; bench++) {
        char *flags = spell_flags(asked, &raced->flags, bench);
        xt_json_put(&object, bench ? "bench_flags" : "flags",
                    flags ? json_object_new_string(flags) : NULL);
        free(flags);
    }
    xt_json_put(&object, "tokens_per_second",
                json_object_new_double(per_second(raced->measured_ns)));
    xt_json_put(&object, "predicted_tokens_per_second",
                json_object_new_double(per_second(raced->predicted_ns)));
    xt_json_put_integer(&object, "memory_bytes", (int64_t)raced->memory);
    return object;
}

/* NULL if it did not race. */
static const candidate *find_fit(const shortlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].is_fit)
            return &list->items[i];
    return NULL;
}

static exectime_status *print_json(const job *self, const shortlist *list)
{
    json_object *root = describe(&self->asked, list->items);
    if (find_fit(list))
        xt_json_put(&root, "fit", describe(&self->asked, find_fit(list)));
    else
        xt_json_put_null(&root, "fit");
    json_object *raced = json_object_new_array();
    for (size_t i = 0; i < list->count; i++)
        xt_json_put(&raced, NULL, describe(&self->asked, &list->items[i]));
    xt_json_put(&root, "raced", raced);
    xt_json_put_integer(&root, "budget_bytes", (int64_t)self->asked.budget);
    xt_json_put_integer(&root, "context", self->asked.depth);
    xt_json_put_integer(&root, "ctx_size", self->asked.context_size);
    xt_json_put_integer(&root, "measured_placements",
                        (int64_t)(self->probes + (self->raced ? list->count : 0)));
    return cli_print_json(root);
}

static void add_row(xt_text_table *table, const layout *model, const candidate *raced)
{
    double shares[BLOCK_OUTPUT + 1] = {0};
    size_t counts[BLOCK_OUTPUT + 1] = {0};
    for (const block *part = model->blocks; part < model->blocks + model->block_count; part++) {
        shares[part->role] += flags_gpu_share(model, &raced->flags, part);
        counts[part->role]++;
    }
    xt_text_table_add(table, "%s%s", raced->name,
                      raced->is_fit && *raced->name != '-' ? " = --fit" : "");
    xt_text_table_add(table, "%.1f", per_second(raced->measured_ns));
    xt_text_table_add(table, "%.0f MiB", (double)raced->memory / MEBIBYTE);
    for (block_role role = BLOCK_ATTENTION; role < BLOCK_OUTPUT; role++)
        if (counts[role])
            xt_text_table_add(table, "%.3g of %zu", shares[role], counts[role]);
        else
            xt_text_table_add(table, "%s", "");
    xt_text_table_add(table, "%s", shares[BLOCK_OUTPUT] > 0 ? "GPU" : "CPU");
    xt_text_table_add(table, "%s", raced->flags.host_cache ? "host" : "with attention");
}

exectime_status *job_print(const job *self, const shortlist *list, bool json)
{
    if (json)
        return print_json(self, list);
    static const xt_column columns[] = {{"Placement", XT_LEFT},     {"Tokens/s", XT_RIGHT},
                                        {"GPU memory", XT_RIGHT},   {"Attention", XT_RIGHT},
                                        {"Feed-forward", XT_RIGHT}, {"Experts", XT_RIGHT},
                                        {"Output", XT_LEFT},        {"KV cache", XT_LEFT}};
    cli_print("Measured at %u tokens deep, in %.0f MiB of %s, with these blocks on the GPU:",
              self->asked.depth, (double)self->asked.budget / MEBIBYTE,
              ggml_backend_dev_description(self->asked.gpu));
    cli_print("%s", "");
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (size_t i = 0; i < list->count; i++)
        add_row(&table, &self->model, &list->items[i]);
    XT_TRY(cli_table_print(&table));
    if (!find_fit(list))
        cli_print("--fit finds no placement that can be measured within the budget.");
    for (int bench = 0; bench < 2; bench++) {
        char *flags = spell_flags(&self->asked, &list->items[0].flags, bench);
        if (!flags)
            return xt_no_memory();
        /* Not escaped, which would double the patterns' backslashes. None of it is the user's text.
         */
        printf("\nThe fastest, for %s:\n  %s\n",
               bench ? "llama-bench" : "llama-server and llama-cli", flags);
        free(flags);
    }
    return NULL;
}
