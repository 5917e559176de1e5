/* The development data's pairs of profiles: two processes ran each model, and nothing changed. */
#include "analysis/compare/compare.h"
#include "libprofiler/model/op.h"
#include "libprofiler/model/shape.h"
#include "store/store.h"
#include "tests/support/support.h"

#include <exectime/import.h>

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define RUNS_AFTER_THE_FIRST 11

static glob_t models;

static void read_profile(const char *model, char process, bool with_model, xt_table *table)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%c.json.gz", (int)(strlen(model) - strlen("onnx")), model,
             process);
    exectime_import_options options = {sizeof options, .model = with_model ? model : NULL};
    exectime_store *store;
    assert_ok(exectime_store_open(NULL, NULL, &store));
    assert_ok(exectime_store_import(store, (const char *[]){path}, 1, &options));
    assert_ok(xt_store_snapshot(store, table));
    exectime_store_free(store);
}

static xt_key key_of(const xt_series *series, const xt_entry *entry)
{
    return (xt_key){series->key, entry->size, entry->shape, entry->bytes};
}

static void assert_keys_are_the_graphs(const char *model, const xt_table *table)
{
    exectime_graph *graph;
    xt_table wanted = {0};
    assert_ok(exectime_graph_read_onnx(model, &graph));
    for (size_t i = 0; i < exectime_graph_node_count(graph); i++) {
        const exectime_op *op = exectime_graph_node(graph, i)->op;
        char *shape;
        assert_ok(xt_shape_format(op, &shape));
        xt_key key = {
            {"CPUExecutionProvider", "", op->name, "", false, op->quantized}, op->size, shape, 0};
        assert_ok(xt_table_add_sample(&wanted, &key, op->work, &(xt_sample){0}));
        free(shape);
    }
    ck_assert_uint_eq(table->entry_count, wanted.entry_count);
    for (const xt_series *series = wanted.series; series; series = series->hh.next) {
        const xt_series *imported = xt_table_find(table, &series->key);
        for (const xt_entry *nodes = series->entries; nodes; nodes = nodes->hh.next) {
            const xt_entry *entry =
                imported ? xt_series_find(imported, nodes->size, nodes->shape) : NULL;
            ck_assert_msg(entry && entry->work == nodes->work &&
                              entry->stats.count == nodes->stats.count * RUNS_AFTER_THE_FIRST,
                          "%s: %s %s", model, series->key.name, nodes->shape);
        }
    }
    xt_table_release(&wanted);
    exectime_graph_free(graph);
}

/* Each sample, as well as the histogram knows it, in whole microseconds as a profile has it. */
static void add_scaled(xt_table *table, const xt_key *key, const xt_stats *stats, double factor)
{
    for (size_t i = 0; i < stats->times.length; i++) {
        uint32_t index = stats->times.buckets[i].index;
        double middle = (double)(xt_bucket_floor_ns(index) + xt_bucket_floor_ns(index + 1)) / 2;
        int64_t ns = (int64_t)(middle * factor / 1000 + 0.5) * 1000;
        for (uint64_t sample = 0; sample < stats->times.buckets[i].count; sample++)
            if (xt_table_add_sample(table, key, 0, &(xt_sample){ns, ns, ns}))
                ck_abort();
    }
}

/* Whether slowing one entry, or all for NULL, is found. */
static bool is_caught(const xt_table *before, const xt_table *after, const xt_entry *only)
{
    xt_table slowed = {0};
    for (const xt_series *series = after->series; series; series = series->hh.next)
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next) {
            xt_key key = key_of(series, entry);
            add_scaled(&slowed, &key, &entry->stats, !only || entry == only ? 1.5 : 1);
        }
    xt_comparison found;
    assert_ok(xt_compare(before, &slowed, 1 + XT_DEFAULT_THRESHOLD_PERCENT / 100, XT_LEAST_SHARE,
                         &found));
    bool caught = !only && found.slower_overall;
    for (size_t i = 0; only && i < found.counts[XT_REGRESSION]; i++)
        caught |= strcmp(found.changes[i].new_row.entry->shape, only->shape) == 0;
    xt_comparison_release(&found);
    xt_table_release(&slowed);
    return caught;
}

static const xt_entry *heaviest(const xt_table *table)
{
    const xt_entry *found = NULL;
    for (const xt_series *series = table->series; series; series = series->hh.next)
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
            if (!found || entry->stats.total_ns > found->stats.total_ns)
                found = entry;
    return found;
}

typedef struct score {
    unsigned false_alarms;
    unsigned heaviest_caught;
    unsigned even_caught;
} score;

static void add_to_score(score *sum, const xt_table *before, const xt_table *after)
{
    xt_comparison found;
    assert_ok(
        xt_compare(before, after, 1 + XT_DEFAULT_THRESHOLD_PERCENT / 100, XT_LEAST_SHARE, &found));
    ck_assert_uint_eq(found.counts[XT_ADDED] + found.counts[XT_REMOVED], 0);
    sum->false_alarms += found.verdict != EXECTIME_VERDICT_PASS;
    xt_comparison_release(&found);
    sum->heaviest_caught += is_caught(before, after, heaviest(after));
    sum->even_caught += is_caught(before, after, NULL);
}

START_TEST(unchanged_runs_pass_and_slowed_ones_do_not)
{
    bool with_model = _i;
    score scores[2] = {{0}};
    for (size_t i = 0; i < models.gl_pathc; i++) {
        xt_table tables[2] = {{0}};
        for (size_t side = 0; side < 2; side++) {
            read_profile(models.gl_pathv[i], "ab"[side], with_model, &tables[side]);
            if (with_model)
                assert_keys_are_the_graphs(models.gl_pathv[i], &tables[side]);
        }
        for (size_t side = 0; side < 2; side++)
            add_to_score(&scores[side], &tables[side], &tables[!side]);
        xt_table_release(&tables[0]);
        xt_table_release(&tables[1]);
    }
    for (size_t side = 0; side < 2; side++)
        printf("%zu pairs, %s, %s models: %u false alarms; at 1.5 times, %u heaviest entries and "
               "%u whole runs caught\n",
               models.gl_pathc, side ? "b to a" : "a to b", with_model ? "with" : "without",
               scores[side].false_alarms, scores[side].heaviest_caught, scores[side].even_caught);
    fflush(stdout);
    ck_assert_uint_le(scores[0].false_alarms, 1);
    ck_assert_uint_eq(scores[0].heaviest_caught, models.gl_pathc);
    ck_assert_uint_eq(scores[0].even_caught, models.gl_pathc);
}
END_TEST

Suite *test_suite(void)
{
    enum { SKIPPED = 77 };
    const char *data = getenv("EXECTIME_DATA");
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/onnxruntime/*.onnx",
             data ? data : test_source_path("../shared/data"));
    if (glob(pattern, 0, NULL, &models) != 0) {
        puts("the development data has no onnxruntime: set EXECTIME_DATA to its folder");
        exit(SKIPPED);
    }
    TCase *tests;
    Suite *suite = test_suite_new("diff on real runs", &tests);
    tcase_set_timeout(tests, 300);
    /* An import with a model runs all the code of one without, which is enough for a sanitizer. */
    const char *sanitizer = getenv("EXECTIME_SANITIZE");
    int first = sanitizer && strcmp(sanitizer, "none") != 0 ? HAVE_ONNX : 0;
    tcase_add_loop_test(tests, unchanged_runs_pass_and_slowed_ones_do_not, first, 1 + HAVE_ONNX);
    return suite;
}
