/* Rows for other programs to read, written one at a time. */
#ifndef XT_LISTING_H
#define XT_LISTING_H

#include "store/rows.h"

#include <stdio.h>

typedef struct xt_listing {
    const xt_row *rows;
    size_t count;
    bool summed; /* the rows come from xt_table_sum_by_op */
} xt_listing;

/* Both stop at a failed write, and leave that in the stream's error flag. */
exectime_status *xt_listing_write_json(const xt_listing *listing, FILE *stream);
exectime_status *xt_listing_write_csv(const xt_listing *listing, FILE *stream);

#endif
