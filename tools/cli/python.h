/* Handing over to the Python package, for what takes ONNX Runtime. */
#ifndef CLI_PYTHON_H
#define CLI_PYTHON_H

#include <exectime/status.h>

#include <stdio.h>

#define CLI_MAX_TASK_WORDS 128
#define CLI_MAX_DIMS 256

/* The file that a task wrote. It has no name of its own, so nothing is left behind. */
typedef struct cli_python_result {
    FILE *file;
    char path[32];
} cli_python_result;

/* Runs a task of exectime/_tasks.py, given as its name and arguments and then NULL, and shows its
 * progress and warnings. The Python is $EXECTIME_PYTHON, or else python3. After success, close the
 * result's file. */
exectime_status *cli_python_run(const char *const *task, const char *const *dims, size_t dim_count,
                                cli_python_result *result);

#endif
