#include "tools/cli/cli.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"
#include "libprofiler/base/text_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TERMINAL_PROGRESS_NS (100 * XT_MILLISECOND)
#define LOGGED_PROGRESS_NS (3 * XT_SECOND)
#define ERASE_LINE "\r\033[K"

static struct {
    int64_t due_ns; /* 0 before the first call */
    bool on_screen;
} progress;

static const char *program_name = "exectime";

void cli_set_name(const char *name)
{
    program_name = name;
}

bool cli_is_terminal(FILE *stream)
{
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

static void erase_progress(void)
{
    if (progress.on_screen)
        fputs(ERASE_LINE, stderr);
    progress.on_screen = false;
}

EXECTIME_PRINTF(2, 0) static void say(const char *kind, const char *format, va_list arguments)
{
    erase_progress();
    char *text = xt_format_escaped(format, arguments);
    fprintf(stderr, "%s: %s%s\n", program_name, kind, text ? text : "out of memory");
    free(text);
}

void cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("warning: ", format, arguments);
    va_end(arguments);
}

void cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
}

int cli_fail(exectime_status *status)
{
    if (!status)
        return CLI_DONE;
    cli_note("%s", exectime_status_message(status));
    exectime_status_free(status);
    return CLI_BAD_INPUT;
}

EXECTIME_PRINTF(1, 0) static void redraw_progress(const char *format, va_list arguments)
{
    char *text = xt_format_escaped(format, arguments);
    if (!text)
        return;
    /* A line that wrapped could not be erased. */
    size_t columns;
    text[xt_text_fit(text, xt_text_width(stderr) - 1, &columns)] = '\0';
    fprintf(stderr, ERASE_LINE "%s", text);
    progress.on_screen = true;
    free(text);
}

void cli_progress(const char *format, ...)
{
    int64_t now_ns = xt_now_ns();
    if (now_ns < progress.due_ns)
        return;
    bool first = !progress.due_ns;
    bool terminal = cli_is_terminal(stderr);
    progress.due_ns = now_ns + (terminal ? TERMINAL_PROGRESS_NS : LOGGED_PROGRESS_NS);
    va_list arguments;
    va_start(arguments, format);
    if (terminal)
        redraw_progress(format, arguments);
    else if (!first)
        say("", format, arguments);
    va_end(arguments);
}

void cli_progress_end(void)
{
    erase_progress();
    progress.due_ns = 0;
}

void cli_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xt_format_escaped(format, arguments);
    va_end(arguments);
    if (!text)
        exit(cli_fail(xt_no_memory()));
    erase_progress();
    puts(text);
    free(text);
}

exectime_status *cli_print_json(json_object *value)
{
    const char *text = xt_json_text(value, true);
    exectime_status *status = text ? NULL : xt_no_memory();
    erase_progress();
    if (text)
        puts(text);
    json_object_put(value);
    return status;
}
