/* What the commands share: arguments, messages, progress and JSON. Tables, and readable
 * times and sizes, are in libprofiler/base/text_table.h. For the main thread only. */
#ifndef CLI_H
#define CLI_H

#include "libprofiler/base/error.h"

#include <exectime/store.h>

#include <errno.h>
#include <json.h>
#include <stdio.h>

enum cli_exit { CLI_DONE = 0, CLI_FINDING = 1, CLI_BAD_INPUT = 2 };

/* The commands of `exectime`. Each gets the arguments from its own name on, and returns a cli_exit.
 */
int cli_query(int argc, char **argv);
int cli_import(int argc, char **argv);
int cli_plan(int argc, char **argv);
int cli_record(int argc, char **argv);
int cli_diff(int argc, char **argv);
int cli_explain(int argc, char **argv);
int cli_report(int argc, char **argv);
int cli_forget(int argc, char **argv);
int cli_doctor(int argc, char **argv);
int cli_predict(int argc, char **argv);
int cli_dump(int argc, char **argv);

/* Arguments */

/* Number the keys of options from here, so that they get no short form. */
enum { CLI_SETTING_KEY = 256, CLI_WORKLOAD_KEY, CLI_FIRST_KEY };

/* cli_parse gathers these two itself, for cli_selection. */
#define CLI_SETTING_OPTION(doc)                                                                    \
    {                                                                                              \
        "setting", CLI_SETTING_KEY, "KEY=VALUE", doc                                               \
    }
#define CLI_WORKLOAD_OPTION(doc)                                                                   \
    {                                                                                              \
        "workload", CLI_WORKLOAD_KEY, "NAME", doc                                                  \
    }
#define CLI_CHOOSE_SETTING_OPTION                                                                  \
    CLI_SETTING_OPTION("Only the devices with this setting, such as threads=4; may be repeated")
const exectime_selection *cli_selection(void);

/* The only description of a flag: the help, the man page and the completion all come from it.
 * A list of these ends in one with no `doc`. One with no key is only a line of the help. */
typedef struct cli_option {
    const char *name;
    int key;
    const char *value; /* what the help calls it, or all that it may be: "a|b"; NULL for a flag */
    const char *doc;
} cli_option;

typedef struct cli_command {
    const char *name;     /* "exectime import" */
    const char *operands; /* for the usage line: "STORE FILE..."; NULL for none */
    size_t min_operands;
    size_t max_operands;       /* SIZE_MAX for any number */
    const char *summary;       /* shown above the options */
    const char *details;       /* shown below them; may be NULL */
    const char *example;       /* one command line */
    const cli_option *options; /* may be NULL, and then so may `on_option` */
    /* `value` is NULL for a flag. An error is shown as bad usage, after the option's name. */
    exectime_status *(*on_option)(void *user, int key, const char *value);
    /* May be NULL. Called after the last option, to refuse what is missing or contradictory. */
    exectime_status *(*check)(void *user);
    bool runs_its_operands; /* or else they are files, and "-" becomes /dev/stdin */
} cli_command;

/* The arguments that are not options, all after "--" included. They are in argv, ending in NULL. */
typedef struct cli_operands {
    char **values;
    size_t count;
} cli_operands;

/* Call it first. It exits for --help, --version and bad usage. From then on, a failed write to
 * standard output is reported when the program exits, and makes its status CLI_BAD_INPUT. */
cli_operands cli_parse(const cli_command *command, int argc, char **argv, void *user);

/* In on_option, for an option whose value is "a|b": the position of the one that was given. */
size_t cli_choice(void);

/* For an option that names one thing, where a user might expect a second to add to the first. */
exectime_status *cli_set_once(const char **option, const char *value);

/* Decimal digits and nothing else, from `least` to `most`. */
exectime_status *cli_parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count);

/* A number that is not negative, such as "25" or "2.5". */
exectime_status *cli_parse_decimal(const char *text, double *number);

/* "id" or "id@device". */
exectime_status *cli_check_backend(const char *text);

#define CLI_FORMAT_OPTION(key)                                                                     \
    {                                                                                              \
        "format", key, "table|json", "The output's format (default: table)"                        \
    }
exectime_status *cli_parse_format(const char *text, bool *json);

/* Messages. Each is one line on standard error, after the program's name, and all of it is escaped:
 * pass users' text as it is, and no newline. */

/* Names the program in them. cli_parse calls it. */
void cli_set_name(const char *name);

/* Shows and frees an error, and returns CLI_BAD_INPUT. For NULL, it returns CLI_DONE. */
int cli_fail(exectime_status *status);

void cli_warn(const char *format, ...) EXECTIME_PRINTF(1, 2);
void cli_note(const char *format, ...) EXECTIME_PRINTF(1, 2);

/* Cheap to call often. On a terminal it rewrites one line; elsewhere it adds a line every few
 * seconds, so that quick work logs nothing. Messages and results erase the line, as does _end. */
void cli_progress(const char *format, ...) EXECTIME_PRINTF(1, 2);
void cli_progress_end(void);

/* Whether the stream is a terminal that obeys escape sequences. */
bool cli_is_terminal(FILE *stream);

/* Results, on standard output */

static inline const char *cli_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* One line, escaped. The newline is added. */
void cli_print(const char *format, ...) EXECTIME_PRINTF(1, 2);

/* Prints a value and releases it. NULL counts as a lack of memory. */
exectime_status *cli_print_json(json_object *value);

/* Stores */

/* Never creates or changes the file. The store has only what --setting and --workload choose. */
exectime_status *cli_open_read_only(const char *path, exectime_store **store);

#endif
