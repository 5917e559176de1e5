/* Tables on standard output. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "libprofiler/base/text_table.h"

/* Whether standard output is a terminal, and NO_COLOR is not set. */
bool cli_wants_colour(void);

exectime_status *cli_table_print(xt_text_table *table);

/* For the `note` of exectime/analysis.h. */
void cli_pass_on_note(void *user, const char *message);

#endif
