/* exectime_store_list: its options, and the table of formats. */
#include "analysis/listing/listing.h"
#include "analysis/shared/undisturbed.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "store/store.h"

#define BY(kind) (1U << XT_BY_##kind)
#define ANY_ROWS (BY(ENTRY) | BY(OP) | BY(WORKLOAD) | BY(LAYER) | BY(KERNEL))

typedef struct format {
    const char *name;
    exectime_status *(*write)(xt_listing *listing);
    xt_row_kind default_rows;
    unsigned kinds;
    bool takes_top;
} format;

static const format formats[] = {
    {"table", xt_write_tables, XT_BY_OP, ANY_ROWS, true},
    {"json", xt_write_json_records, XT_BY_ENTRY, ANY_ROWS, true},
    {"csv", xt_write_csv_records, XT_BY_ENTRY, ANY_ROWS, true},
    {"folded", xt_write_folded, XT_BY_LAYER, BY(LAYER), false},
    {"prometheus", xt_write_prometheus, XT_BY_OP, BY(OP) | BY(WORKLOAD), false},
};

static exectime_status *choose_format(const char *name, const format **chosen)
{
    char names[128] = "";
    for (*chosen = formats; *chosen < formats + XT_LENGTH(formats); ++*chosen) {
        if (!name || strcmp(name, (*chosen)->name) == 0)
            return NULL;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", (*chosen)->name);
    }
    return xt_error(EXECTIME_ERROR_ARGUMENT, "the format \"%s\" is not one of: %s", name, names);
}

static exectime_status *choose_rows(const char *by, xt_listing *listing)
{
    static const char *const names[] = {[XT_BY_ENTRY] = "entry",
                                        [XT_BY_OP] = "op",
                                        [XT_BY_WORKLOAD] = "workload",
                                        [XT_BY_LAYER] = "layer",
                                        [XT_BY_KERNEL] = "kernel"};
    if (strcmp(by, "block") == 0) {
        listing->by = XT_BY_LAYER;
        listing->layers.depth = listing->layers.depth ? listing->layers.depth : XT_MAIN_BLOCKS;
        return NULL;
    }
    for (listing->by = 0; listing->by < XT_LENGTH(names); listing->by++)
        if (strcmp(by, names[listing->by]) == 0)
            return NULL;
    return xt_error(EXECTIME_ERROR_ARGUMENT,
                    "a row is an entry, op, workload, layer, block or kernel, and not \"%s\"", by);
}

static exectime_status *read_options(const exectime_list_options *options, xt_listing *listing,
                                     const format **chosen)
{
    XT_TRY(choose_format(options->format, chosen));
    bool for_people = (*chosen)->write == xt_write_tables;
    const xt_filter filter = {.backend = options->backend, .op = options->op};
    *listing = (xt_listing){
        .by = options->depth || options->fold ? XT_BY_LAYER : (*chosen)->default_rows,
        .filter = filter,
        .of_workload = options->workload,
        .layers = {filter,
                   options->depth < XT_MAX_LABEL_PARTS ? options->depth : XT_MAX_LABEL_PARTS,
                   .fold = options->fold || (for_people && !options->unfold),
                   .waits = (*chosen)->write != xt_write_folded},
        .hides_wrappers = for_people && !options->op,
        .top = options->top ? options->top : SIZE_MAX,
        .output = {.colour = options->colour, .note = options->warn, .user = options->user},
    };
    if (options->by)
        XT_TRY(choose_rows(options->by, listing));
    if (!((*chosen)->kinds & 1U << listing->by))
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the %s format cannot list by %s", (*chosen)->name,
                        options->by ? options->by : "depth");
    if (options->top && !(*chosen)->takes_top)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "the %s format holds all of the time, so it takes no top", (*chosen)->name);
    if (options->depth && listing->by != XT_BY_LAYER)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a depth applies only to a listing by layer");
    if (options->fold && options->unfold)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "layers cannot be both folded and not");
    if (options->op && listing->by == XT_BY_WORKLOAD)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a listing by workload takes no op");
    return NULL;
}

static int compare_latencies(const void *left, const void *right)
{
    const xt_workload_row *a = left;
    const xt_workload_row *b = right;
    int order =
        (a->about.median_ns < b->about.median_ns) - (a->about.median_ns > b->about.median_ns);
    return order ? order : xt_workload_key_compare(&a->source->key, &b->source->key);
}

static exectime_status *choose_workloads(xt_listing *listing)
{
    size_t count;
    XT_TRY(xt_workload_rows(listing->table, &listing->workloads, &count));
    const xt_filter on_backend = {.backend = listing->filter.backend};
    for (size_t i = 0; i < count; i++)
        if (xt_filter_matches_workload(&on_backend, &listing->workloads[i].source->key))
            listing->workloads[listing->workload_count++] = listing->workloads[i];
    if (listing->by == XT_BY_WORKLOAD && listing->top != SIZE_MAX) {
        qsort(listing->workloads, listing->workload_count, sizeof *listing->workloads,
              compare_latencies);
        if (listing->workload_count > listing->top)
            listing->workload_count = listing->top;
    }
    return NULL;
}

exectime_status *xt_listed_layers(xt_listing *listing, const xt_workload_row *workload,
                                  xt_layer_rows *rows)
{
    XT_TRY((listing->by == XT_BY_KERNEL ? xt_kernel_rows_of : xt_layer_rows_of)(
        workload->source, &listing->layers, rows));
    size_t kept = 0;
    for (size_t i = 0; i < rows->count && kept < listing->top; i++) {
        const xt_layer_row *row = &rows->items[i];
        if (!listing->hides_wrappers || row->idle_ns > 0 || row->sync_ns > 0 ||
            !xt_is_idle_wrapper((double)row->layer.self_ns, (double)row->layer.total_ns,
                                (double)workload->self_ns))
            rows->items[kept++] = *row;
    }
    rows->count = kept;
    listing->written += rows->count;
    return NULL;
}

exectime_status *exectime_store_list(exectime_store *store, const exectime_list_options *options,
                                     FILE *stream, size_t *rows)
{
    if (!store != !stream)
        return xt_null_argument(__func__);
    exectime_list_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_list_options"));
    xt_listing listing;
    const format *chosen;
    XT_TRY(read_options(&own, &listing, &chosen));
    if (!store)
        return NULL;

    exectime_store *copy;
    XT_TRY(xt_private_copy(store, own.workload, &copy));
    listing.table = &copy->table;
    listing.output.stream = stream;
    exectime_status *status =
        chosen->write == xt_write_tables ? xt_leave_waits_out(&copy->table) : NULL;
    status = status ? status : choose_workloads(&listing);
    status = xt_output_finish(&listing.output, status ? status : chosen->write(&listing));
    if (rows)
        *rows = listing.written;
    free(listing.workloads);
    exectime_store_free(copy);
    return status;
}
