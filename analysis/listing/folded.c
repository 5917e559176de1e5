/* Folded stacks for flame-graph tools: "workload;part;part 1234", in nanoseconds of self time. */
#include "analysis/listing/listing.h"
#include "analysis/shared/key_text.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/escape.h"

#include <inttypes.h>

/* A ';' would end the frame, and a number after its last space would be read as a second time. */
static void write_frame(xt_output *output, const char *before, const char *text, size_t length)
{
    char *part = strndup(text, length);
    char *frame = part ? xt_escape_text(part) : NULL;
    output->out_of_memory |= !frame;
    if (frame) {
        for (char *at = frame; (at = strchr(at, ';'));)
            *at = ':';
        char *space = strrchr(frame, ' ');
        if (space && !space[1 + strspn(space + 1, "0123456789.")])
            *space = '_';
        fprintf(output->stream, "%s%s", before, frame);
    }
    free(frame);
    free(part);
}

/* Devices never mix, so they are a frame where the name alone would not tell workloads apart. */
static void write_root(xt_listing *listing, size_t at)
{
    const xt_workload_row *rows = listing->workloads;
    const char *name = rows[at].about.name;
    write_frame(&listing->output, "", xt_workload_title(name), SIZE_MAX);
    if ((at && strcmp(name, rows[at - 1].about.name) == 0) ||
        (at + 1 < listing->workload_count && strcmp(name, rows[at + 1].about.name) == 0))
        write_frame(&listing->output, ";", rows[at].about.devices, SIZE_MAX);
}

static void write_path(xt_output *output, const xt_block *inner)
{
    const xt_block *path[XT_MAX_LABEL_PARTS];
    size_t depth = 0;
    for (const xt_block *block = inner; block; block = block->parent)
        path[depth++] = block;
    while (depth) {
        size_t length;
        const char *part = xt_block_part(path[--depth], &length);
        write_frame(output, ";", part, length);
    }
}

static void end_line(xt_listing *listing, int64_t ns)
{
    fprintf(listing->output.stream, " %" PRId64 "\n", ns);
}

static exectime_status *write_workload(xt_listing *listing, size_t at)
{
    xt_layer_rows rows;
    exectime_status *status = xt_listed_layers(listing, &listing->workloads[at], &rows);
    for (size_t i = 0; !status && i < rows.count && !xt_output_failed(&listing->output); i++) {
        xt_block *block;
        status = xt_blocks_add(&rows.blocks, rows.items[i].layer.label, listing->layers.depth, 0,
                               &block);
        if (!status) {
            write_root(listing, at);
            write_path(&listing->output, block);
            end_line(listing, rows.items[i].layer.self_ns);
        }
    }
    xt_layer_rows_release(&rows);

    for (const xt_layer *layer = listing->workloads[at].source->layers; !status && layer;
         layer = layer->hh.next)
        if (!layer->key.label[0] && xt_filter_matches_layer(&listing->filter, &layer->key)) {
            write_root(listing, at);
            write_frame(&listing->output, ";(no label);", layer->key.op, SIZE_MAX);
            end_line(listing, layer->stats.times.self_ns);
            listing->written++;
        }
    return status;
}

/* What a store without layers still knows. */
static exectime_status *write_ops(xt_listing *listing)
{
    xt_op_rows rows;
    exectime_status *status = xt_op_rows_of(listing, &rows);
    for (size_t i = 0; !status && i < rows.count; i++) {
        exectime_entry entry = xt_row_describe(rows.items[i].row);
        if (!entry.count)
            continue;
        write_frame(&listing->output, "",
                    xt_name_backend(listing->table, entry.backend, entry.device).text, SIZE_MAX);
        write_frame(&listing->output, entry.op ? ";" : ";transfer to ",
                    entry.op ? entry.op : entry.to, SIZE_MAX);
        end_line(listing, entry.self_ns);
    }
    xt_op_rows_release(&rows);
    return status;
}

exectime_status *xt_write_folded(xt_listing *listing)
{
    for (size_t i = 0; i < listing->workload_count; i++)
        XT_TRY(write_workload(listing, i));
    return listing->written ? NULL : write_ops(listing);
}
