/* Tables on standard output. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "libprofiler/base/text_table.h"

#define cli_table xt_text_table
#define cli_table_add xt_text_table_add
#define cli_table_style xt_text_table_style
#define cli_column xt_column
#define cli_style xt_style
#define CLI_LEFT XT_LEFT
#define CLI_RIGHT XT_RIGHT
#define CLI_PLAIN XT_PLAIN
#define CLI_BOLD XT_BOLD
#define CLI_DIM XT_DIM
#define CLI_RED XT_RED
#define CLI_GREEN XT_GREEN
#define CLI_YELLOW XT_YELLOW

/* Whether standard output is a terminal, and NO_COLOR is not set. */
bool cli_wants_colour(void);

exectime_status *cli_table_print(xt_text_table *table);

/* For the `note` of exectime/analysis.h. */
void cli_pass_on_note(void *user, const char *message);

#endif
