#include "analysis/views/listing.h"

#include "analysis/views/entry_json.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#define CSV_LINE_END "\r\n"

static const char *const csv_columns[] = {
    "backend", "device", "kind",        "op",      "to",       "to_device", "quantized",
    "size",    "shape",  "unsupported", "count",   "total_ns", "self_ns",   "median_ns",
    "min_ns",  "max_ns", "p90_ns",      "host_ns", "work",
};

typedef exectime_status *write_object_fn(json_object *object, bool last, FILE *stream);

static exectime_status *write_rows(const xt_listing *listing, write_object_fn *write, FILE *stream)
{
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < listing->count && !ferror(stream); i++) {
        exectime_entry entry = xt_row_describe(listing->rows[i]);
        json_object *object = xt_entry_json(&entry, listing->summed);
        status = object ? write(object, i + 1 == listing->count, stream) : xt_no_memory();
        json_object_put(object);
    }
    return status;
}

static exectime_status *write_json_line(json_object *object, bool last, FILE *stream)
{
    const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_SPACED |
                                                                  JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!text)
        return xt_no_memory();
    fprintf(stream, "\n  %s%s", text, last ? "\n" : ",");
    return NULL;
}

exectime_status *xt_listing_write_json(const xt_listing *listing, FILE *stream)
{
    fputs("[", stream);
    XT_TRY(write_rows(listing, write_json_line, stream));
    fputs("]\n", stream);
    return NULL;
}

/* A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first. A name
 * that begins with an apostrophe gets one too, so that a reader can always take one off. */
static void write_csv_text(const char *text, FILE *stream)
{
    char first = text[strspn(text, " ")];
    bool guarded = first && strchr("=+-@\t\r\n'", first);
    bool quoted = guarded || strpbrk(text, "\",;\t\r\n");
    fprintf(stream, "%s%s", quoted ? "\"" : "", guarded ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            putc('"', stream);
        putc(*text, stream);
    }
    fputs(quoted ? "\"" : "", stream);
}

static exectime_status *write_csv_line(json_object *object, bool last, FILE *stream)
{
    (void)last;
    for (size_t i = 0; i < XT_LENGTH(csv_columns); i++) {
        json_object *value = json_object_object_get(object, csv_columns[i]);
        const char *text = value ? json_object_get_string(value) : "";
        if (!text)
            return xt_no_memory();
        write_csv_text(text, stream);
        fputs(i + 1 < XT_LENGTH(csv_columns) ? "," : CSV_LINE_END, stream);
    }
    return NULL;
}

exectime_status *xt_listing_write_csv(const xt_listing *listing, FILE *stream)
{
    for (size_t i = 0; i < XT_LENGTH(csv_columns); i++)
        fprintf(stream, "%s%s", csv_columns[i],
                i + 1 < XT_LENGTH(csv_columns) ? "," : CSV_LINE_END);
    return write_rows(listing, write_csv_line, stream);
}
