#include "tools/cli/python.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COMMANDS "exectime/commands"

/* The package's folder takes the place of the current one, whose files must not shadow modules. */
#define START                                                                                      \
    "import sys; sys.path[:sys.path[0] == ''] = [sys.argv.pop(1)]; "                               \
    "import exectime.commands as c; c.main()"

void cli_words_add(cli_words *words, const char *format, ...)
{
    exectime_status *status = XT_RESERVE(words->items, words->capacity, words->count + 1);
    va_list arguments;
    va_start(arguments, format);
    if (status || vasprintf(&words->items[words->count], format, arguments) < 0)
        words->out_of_memory = true;
    else
        words->count++;
    va_end(arguments);
    exectime_status_free(status);
}

void cli_words_release(cli_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
}

/* The folder that holds the package, found from this program's, so that a tree can be moved. */
static bool find_package(char found[2 * PATH_MAX])
{
    static const char *const places[] = {XT_PYTHON_PLACES NULL};
    char folder[PATH_MAX];
    if (!realpath("/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    for (const char *const *place = places; *place; place++) {
        snprintf(found, 2 * PATH_MAX, "%s/%s/" COMMANDS, folder, *place);
        if (access(found, R_OK) == 0) {
            found[strlen(found) - strlen("/" COMMANDS)] = '\0';
            return true;
        }
    }
    return false;
}

bool cli_python_has(const char *command, char *summary, size_t size)
{
    char package[2 * PATH_MAX];
    char path[3 * PATH_MAX];
    if (command[strspn(command, "abcdefghijklmnopqrstuvwxyz")] || !find_package(package))
        return false;
    snprintf(path, sizeof path, "%s/" COMMANDS "/%.100s.py", package, command);
    FILE *module = fopen(path, "re");
    if (!module)
        return false;
    /* The first line of its docstring, without the full stop. */
    char line[256];
    const char *text = fgets(line, sizeof line, module) ? line + strspn(line, "\"") : "";
    int length = (int)strcspn(text, "\"\n");
    snprintf(summary, size, "%.*s", length - (length && text[length - 1] == '.'), text);
    fclose(module);
    return true;
}

exectime_status *cli_python_exec(char *const *words, size_t count)
{
    char package[2 * PATH_MAX];
    if (!find_package(package))
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "this needs a Python package that was not installed with this program");
    char *python = getenv("EXECTIME_PYTHON");
    char *start[] = {python && python[0] ? python : "python3", "-c", START, package};
    char **arguments = calloc(XT_LENGTH(start) + count + 1, sizeof *arguments);
    if (!arguments)
        return xt_no_memory();
    memcpy(mempcpy(arguments, start, sizeof start), words, count * sizeof *words);
    execvp(start[0], arguments);
    int error = errno;
    free(arguments);
    return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                    "this needs a Python, as python3 or in EXECTIME_PYTHON; %s: %s", start[0],
                    strerror(error));
}
