/* The table that answers "where does the time go?". */
#ifndef CLI_RANKING_H
#define CLI_RANKING_H

#include "analysis/views/listing.h"

/* Prints the rows by device and by total time, with their shares of all that `table` holds. */
exectime_status *cli_print_ranking(const xt_table *table, const xt_listing *listing);

#endif
