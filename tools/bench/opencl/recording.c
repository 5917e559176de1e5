#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "tools/bench/bench.h"

#include <exectime/store.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KERNELS 1000000
#define BATCH "1000"
#define LONGEST_NS 6e9
#define RECORD_WORDS 4 /* of the command line, before the recorded program's */

static exectime_status *time_command(char *const *command, double *ns)
{
    posix_spawn_file_actions_t quietly;
    posix_spawn_file_actions_init(&quietly);
    posix_spawn_file_actions_addopen(&quietly, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int64_t start_ns = xt_now_ns();
    pid_t child;
    int status = 0;
    int error = posix_spawn(&child, command[0], &quietly, NULL, command, environ);
    posix_spawn_file_actions_destroy(&quietly);
    if (error || waitpid(child, &status, 0) < 0)
        return xt_system_error(error ? error : errno, "cannot run %s", command[0]);
    *ns = (double)(xt_now_ns() - start_ns);
    return status ? xt_error(EXECTIME_ERROR_IO, "%s failed", command[0]) : NULL;
}

static exectime_status *count_samples(void *total, const exectime_entry *entry)
{
    *(uint64_t *)total += entry->count;
    return NULL;
}

static exectime_status *check_recorded(const char *path, long kernels)
{
    exectime_store *store;
    uint64_t total = 0;
    XT_TRY(exectime_store_open(path, NULL, &store));
    exectime_status *status = exectime_store_visit(store, count_samples, &total);
    exectime_store_free(store);
    if (!status && total != (uint64_t)kernels)
        return xt_error(EXECTIME_ERROR_TIMER, "not all of %ld kernels were recorded", kernels);
    return status;
}

exectime_status *bench_recording(bench *results, double kernel_ns)
{
    char folder[PATH_MAX];
    if (!realpath("/proc/self/exe", folder))
        return xt_system_error(errno, "/proc/self/exe");
    *strrchr(folder, '/') = '\0';
    long kernels = KERNELS * kernel_ns > LONGEST_NS ? (long)(LONGEST_NS / kernel_ns) : KERNELS;
    if (results->quick)
        kernels = 1000;
    char exectime[PATH_MAX + 32], program[PATH_MAX + 32], store[PATH_MAX], count[32] = "1";
    snprintf(exectime, sizeof exectime, "%s/exectime", folder);
    snprintf(program, sizeof program, "%s/bench/opencl/tiny-kernels", folder);
    snprintf(store, sizeof store, "%s/recorded.db", results->folder);
    char *command[] = {
        exectime, "record", store, "--", program, count, BATCH, (char *)results->device, NULL};

    double bare_ns = 0;
    double recorded_ns = 0;
    XT_TRY(time_command(command + RECORD_WORDS, &bare_ns)); /* fills the driver's cache */
    snprintf(count, sizeof count, "%ld", kernels);
    XT_TRY(time_command(command + RECORD_WORDS, &bare_ns));
    XT_TRY(time_command(command, &recorded_ns));
    XT_TRY(check_recorded(store, kernels));
    bench_report(results, "record_to_bare_ratio", recorded_ns / bare_ns);
    return NULL;
}
