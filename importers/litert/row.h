/* One row of a "Run Order" table: its type, [start], first, avg ms, %, cdf%, mem KB, times called
 * and name, with blanks or commas between them. */
#ifndef XT_LITERT_ROW_H
#define XT_LITERT_ROW_H

#include "libprofiler/model/names.h"

typedef struct xt_litert_layout {
    size_t prefix_words; /* that a logger put before each line */
    bool has_start;
} xt_litert_layout;

typedef struct xt_litert_row {
    const char *op; /* in the line */
    char label[XT_MAX_NAME_BYTES + 1];
    double mean_ms;
    double percent; /* of the table's time */
    double calls;
    bool spans_all_runs; /* `calls` does, as in LiteRtGetProfileSummary; else it is of one run */
    bool is_kernel;      /* of a delegate */
} xt_litert_row;

/* False if the line is not a table's heading. */
bool xt_litert_read_heading(const char *line, xt_litert_layout *layout);

/* False if the line is no row. It may change the line. */
bool xt_litert_read_row(char *line, const xt_litert_layout *layout, xt_litert_row *row);

#endif
