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

static double tokens_per_second(const prediction *predicted)
{
    return 1e9 / (double)(predicted->token_ns > 0 ? predicted->token_ns : 1);
}

static void put_prediction(json_object **object, const request *asked, const prediction *predicted)
{
    for (int bench = 0; bench < 2; bench++) {
        char *flags = spell_flags(asked, &predicted->flags, bench);
        xt_json_put(object, bench ? "bench_flags" : "flags",
                    flags ? json_object_new_string(flags) : NULL);
        free(flags);
    }
    xt_json_put(object, "tokens_per_second", json_object_new_double(tokens_per_second(predicted)));
    xt_json_put_integer(object, "memory_bytes", (int64_t)predicted->memory);
}

static exectime_status *print_json(const job *self, const prediction *ours, const prediction *fit)
{
    json_object *root = json_object_new_object();
    put_prediction(&root, &self->asked, ours);
    if (fit->found) {
        json_object *theirs = json_object_new_object();
        put_prediction(&theirs, &self->asked, fit);
        xt_json_put(&root, "fit", theirs);
    } else
        xt_json_put_null(&root, "fit");
    xt_json_put_integer(&root, "budget_bytes", (int64_t)self->asked.budget);
    xt_json_put_integer(&root, "context", self->asked.depth);
    xt_json_put_integer(&root, "ctx_size", self->asked.context_size);
    xt_json_put_integer(&root, "measured_placements", (int64_t)self->probes);
    return cli_print_json(root);
}

static void add_row(xt_text_table *table, const layout *model, const char *name,
                    const prediction *predicted)
{
    double shares[BLOCK_OUTPUT + 1] = {0};
    size_t counts[BLOCK_OUTPUT + 1] = {0};
    for (const block *part = model->blocks; part < model->blocks + model->block_count; part++) {
        shares[part->role] += flags_gpu_share(model, &predicted->flags, part);
        counts[part->role]++;
    }
    xt_text_table_add(table, "%s", name);
    xt_text_table_add(table, "%.1f", tokens_per_second(predicted));
    xt_text_table_add(table, "%.0f MiB", (double)predicted->memory / MEBIBYTE);
    for (block_role role = BLOCK_ATTENTION; role < BLOCK_OUTPUT; role++)
        if (counts[role])
            xt_text_table_add(table, "%.3g of %zu", shares[role], counts[role]);
        else
            xt_text_table_add(table, "%s", "");
    xt_text_table_add(table, "%s", shares[BLOCK_OUTPUT] > 0 ? "GPU" : "CPU");
    xt_text_table_add(table, "%s", predicted->flags.host_cache ? "host" : "with attention");
}

exectime_status *job_print(const job *self, const prediction *ours, const prediction *fit,
                           bool json)
{
    if (json)
        return print_json(self, ours, fit);
    static const xt_column columns[] = {{"Placement", XT_LEFT},     {"Tokens/s", XT_RIGHT},
                                        {"GPU memory", XT_RIGHT},   {"Attention", XT_RIGHT},
                                        {"Feed-forward", XT_RIGHT}, {"Experts", XT_RIGHT},
                                        {"Output", XT_LEFT},        {"KV cache", XT_LEFT}};
    cli_print("Predicted at %u tokens deep, in %.0f MiB of %s, with these blocks on the GPU:",
              self->asked.depth, (double)self->asked.budget / MEBIBYTE,
              ggml_backend_dev_description(self->asked.gpu));
    cli_print("%s", "");
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    add_row(&table, &self->model, "these flags", ours);
    if (fit->found)
        add_row(&table, &self->model, "--fit", fit);
    XT_TRY(cli_table_print(&table));
    if (!fit->found)
        cli_print("--fit finds no placement, or one with blocks that could not be measured.");
    for (int bench = 0; bench < 2; bench++) {
        char *flags = spell_flags(&self->asked, &ours->flags, bench);
        if (!flags)
            return xt_no_memory();
        /* Not escaped, which would double the patterns' backslashes. None of it is the user's text.
         */
        printf("\nFor %s:\n  %s\n", bench ? "llama-bench" : "llama-server and llama-cli", flags);
        free(flags);
    }
    return NULL;
}
