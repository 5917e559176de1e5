#include "tools/cli/table.h"

#include "tools/cli/cli.h"

#include <stdlib.h>

bool cli_wants_colour(void)
{
    const char *no_color = getenv("NO_COLOR");
    return cli_is_terminal(stdout) && !(no_color && no_color[0]);
}

exectime_status *cli_table_print(xt_text_table *table)
{
    cli_progress_end();
    return xt_text_table_print(table, stdout, cli_wants_colour());
}

void cli_pass_on_note(void *user, const char *message)
{
    (void)user;
    cli_note("%s", message);
}
