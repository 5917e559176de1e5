#include "tools/cli/python.h"

#include "libprofiler/base/array.h"
#include "tools/cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The task's descriptors, as in _tasks.py. A message is a line that begins with its kind. */
enum { MESSAGES = 3, RESULT = 4, FIRST_FREE };

/* The package's folder takes the place of the current one, whose files must not shadow modules. */
#define START                                                                                      \
    "import sys; sys.path[:sys.path[0] == ''] = [sys.argv.pop(1)]; import exectime._tasks as t; "  \
    "t.main()"

/* Relative to this program, so that an installed tree can be moved. */
static exectime_status *find_package(char found[2 * PATH_MAX])
{
    static const char *const places[] = {XT_PYTHON_PLACES};
    char folder[PATH_MAX];
    if (!realpath("/proc/self/exe", folder))
        return xt_system_error(errno, "cannot find this program through /proc/self/exe");
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < XT_LENGTH(places); i++) {
        snprintf(found, 2 * PATH_MAX, "%s/%s/exectime/_tasks.py", folder, places[i]);
        if (access(found, R_OK) == 0) {
            found[strlen(found) - strlen("/exectime/_tasks.py")] = '\0';
            return NULL;
        }
    }
    return xt_error(EXECTIME_ERROR_IO, "%s/%s/exectime is missing: install exectime again", folder,
                    places[0]);
}

static exectime_status *start(const char **arguments, int messages, int result, pid_t *child)
{
    const char *python = arguments[0];
    posix_spawn_file_actions_t files;
    if (posix_spawn_file_actions_init(&files) != 0)
        return xt_no_memory();
    /* Moved out of the way first, as it may be the descriptor that messages get. */
    result = fcntl(result, F_DUPFD_CLOEXEC, FIRST_FREE);
    int error = posix_spawn_file_actions_adddup2(&files, messages, MESSAGES);
    error = error ? error : posix_spawn_file_actions_adddup2(&files, result, RESULT);
    /* What a provider prints is no part of the command's results. */
    error = error ? error : posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    error = error ? error : posix_spawnp(child, python, &files, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    close(result);
    if (error)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "this needs a Python that has onnxruntime and onnx, as python3 or in "
                        "EXECTIME_PYTHON; %s: %s",
                        python, strerror(error));
    return NULL;
}

static const char *after(const char *line, const char *kind)
{
    return strncmp(line, kind, strlen(kind)) == 0 ? line + strlen(kind) : NULL;
}

/* Returns the error that the task sent, if any. */
static exectime_status *relay(FILE *messages)
{
    exectime_status *error = NULL;
    char line[8192];
    while (fgets(line, sizeof line, messages)) {
        line[strcspn(line, "\n")] = '\0';
        if (after(line, "progress "))
            cli_progress("%s", after(line, "progress "));
        else if (after(line, "warning "))
            cli_warn("%s", after(line, "warning "));
        else if (after(line, "error ") && !error)
            error = xt_error(EXECTIME_ERROR_UNSUPPORTED, "%s", after(line, "error "));
    }
    cli_progress_end();
    return error;
}

static exectime_status *finish(pid_t child, exectime_status *sent)
{
    int ending = 0;
    while (waitpid(child, &ending, 0) < 0 && errno == EINTR)
        continue;
    if (sent || !ending)
        return sent;
    if (WIFSIGNALED(ending))
        return xt_error(EXECTIME_ERROR_IO, "Python, which runs ONNX Runtime, was stopped: %s",
                        strsignal(WTERMSIG(ending)));
    return xt_error(EXECTIME_ERROR_IO, "Python failed with status %d", WEXITSTATUS(ending));
}

static exectime_status *run(const char **arguments, int result)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return xt_system_error(errno, "cannot make a pipe");
    FILE *messages = fdopen(ends[0], "r");
    pid_t child;
    exectime_status *status = messages ? start(arguments, ends[1], result, &child) : xt_no_memory();
    close(ends[1]);
    if (!status)
        status = finish(child, relay(messages));
    if (messages)
        fclose(messages);
    else
        close(ends[0]);
    return status;
}

exectime_status *cli_python_run(const char *const *task, const char *const *dims, size_t dim_count,
                                cli_python_result *result)
{
    char package[2 * PATH_MAX];
    XT_TRY(find_package(package));
    const char *python = getenv("EXECTIME_PYTHON");
    const char *arguments[4 + CLI_MAX_TASK_WORDS + CLI_MAX_DIMS + 1] = {
        python && python[0] ? python : "python3", "-c", START, package};
    size_t count = 4;
    while (*task)
        arguments[count++] = *task++;
    for (size_t i = 0; i < dim_count; i++)
        arguments[count++] = dims[i];
    result->file = tmpfile();
    if (!result->file)
        return xt_system_error(errno, "cannot make a temporary file");
    snprintf(result->path, sizeof result->path, "/proc/self/fd/%d", fileno(result->file));
    exectime_status *status = run(arguments, fileno(result->file));
    if (status)
        fclose(result->file);
    return status;
}
