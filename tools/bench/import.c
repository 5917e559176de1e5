/* `exectime import` on a large ONNX Runtime profile, against json-c alone parsing its events. */
#include "tools/bench/bench.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MEGABYTE 1000000L
#define NODES 300

typedef struct job {
    char program[PATH_MAX];
    char profile[PATH_MAX];
    char store[PATH_MAX];
    long events;
    double peak_megabytes;
} job;

/* Events as short as ONNX Runtime's get, which leaves json-c the least to do for each op. */
static void write_node(FILE *file, int node, long start, long duration)
{
    static const char *const ops[] = {"Conv", "Add", "Relu", "MatMul", "Mul"};
    int channels = 8 + node / 5 * 8;
    int bytes = channels * 14 * 14 * 4;
    fprintf(file,
            "{\"cat\" : \"Node\",\"pid\" :7412,\"tid\" :7412,\"dur\" :%ld,\"ts\" :%ld,\"ph\" : "
            "\"X\",\"name\" :\"n%d_kernel_time\",\"args\" : {\"thread_scheduling_stats\" : \"\","
            "\"output_type_shape\" : [{\"float\":[1,%d,14,14]}],\"output_size\" : \"%d\","
            "\"parameter_size\" : \"0\",\"activation_size\" : \"%d\",\"node_index\" : \"%d\","
            "\"input_type_shape\" : [{\"float\":[1,%d,14,14]},{\"float\":[1,%d,14,14]}],"
            "\"provider\" : \"CPUExecutionProvider\",\"op_name\" : \"%s\"}},\n",
            duration, start, node, channels, bytes, 2 * bytes, node, channels, channels,
            ops[node % 5]);
}

static exectime_status *write_profile(job *work, long bytes)
{
    FILE *file = fopen(work->profile, "we");
    if (!file)
        return xt_system_error(errno, "%s", work->profile);
    fputs("[\n", file);
    work->events = 0;
    unsigned seed = 1;
    for (long now = 0, more = 1; more; work->events += NODES + 1) {
        long start = now;
        for (int node = 0; node < NODES; node++) {
            long duration = 20 + node + rand_r(&seed) % (10 + node / 4);
            write_node(file, node, now + 1, duration);
            now += duration + 2;
        }
        more = !ferror(file) && ftell(file) < bytes;
        fprintf(file,
                "{\"cat\" : \"Session\",\"pid\" :7412,\"tid\" :7412,\"dur\" :%ld,\"ts\" :%ld,"
                "\"ph\" : \"X\",\"name\" :\"model_run\",\"args\" : {}}%s\n",
                now - start, start, more ? "," : "\n]");
    }
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? xt_system_error(errno, "%s", work->profile) : NULL;
}

static double cpu_seconds(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

/* Gives the number of events. */
static long parse_events(FILE *file, json_tokener *tokener)
{
    static char chunk[64 * 1024];
    long events = 0;
    bool between = true;
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, file));) {
        for (size_t at = 0; at < length;) {
            if (between && chunk[at] != '{') {
                at++;
                continue;
            }
            json_object *event = json_tokener_parse_ex(tokener, chunk + at, (int)(length - at));
            if (!event && json_tokener_get_error(tokener) != json_tokener_continue)
                return events;
            at += json_tokener_get_parse_end(tokener);
            between = event != NULL;
            events += between;
            json_object_put(event);
        }
    }
    return events;
}

static exectime_status *parse_alone(void *user, double *seconds)
{
    const job *work = user;
    FILE *file = fopen(work->profile, "re");
    if (!file)
        return xt_system_error(errno, "%s", work->profile);
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_SELF, &before);
    json_tokener *tokener = json_tokener_new();
    long events = tokener ? parse_events(file, tokener) : 0;
    if (tokener)
        json_tokener_free(tokener);
    getrusage(RUSAGE_SELF, &after);
    fclose(file);
    *seconds = cpu_seconds(&after) - cpu_seconds(&before);
    return events == work->events
               ? NULL
               : xt_error(EXECTIME_ERROR_FORMAT, "json-c read %ld events", events);
}

/* The child's peak starts at what this process holds, so it errs on the high side. */
static exectime_status *run_import(void *user, double *seconds)
{
    job *work = user;
    unlink(work->store);
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    pid_t child = fork();
    if (child == 0) {
        int nowhere = open("/dev/null", O_WRONLY);
        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
        execl(work->program, "exectime", "import", work->store, work->profile, NULL);
        _exit(EXIT_FAILURE);
    }
    int result;
    struct rusage usage;
    if (child < 0 || wait4(child, &result, 0, &usage) < 0)
        return xt_system_error(errno, "%s", work->program);
    if (result != 0)
        return xt_error(EXECTIME_ERROR_IO, "\"%s import\" failed", work->program);
    *seconds = cpu_seconds(&usage);
    double megabytes = (double)usage.ru_maxrss * 1024 / MEGABYTE;
    work->peak_megabytes = megabytes > work->peak_megabytes ? megabytes : work->peak_megabytes;
    return NULL;
}

static exectime_status *measure(bench *results, job *work)
{
    bench_case cases[] = {{"import_200mb_json_c_cpu_s", parse_alone, work, 0},
                          {"import_200mb_cpu_s", run_import, work, 0}};
    XT_TRY(write_profile(work, (results->quick ? 1 : 200) * MEGABYTE));
    XT_TRY(bench_interleave(results, cases, XT_LENGTH(cases), 1));
    bench_report(results, "import_200mb_peak_mb", work->peak_megabytes);
    return NULL;
}

exectime_status *bench_import(bench *results)
{
    job work = {0};
    if (readlink("/proc/self/exe", work.program, sizeof work.program - sizeof "exectime") < 0)
        return xt_system_error(errno, "/proc/self/exe");
    memcpy(strrchr(work.program, '/') + 1, "exectime", sizeof "exectime");
    snprintf(work.profile, sizeof work.profile, "%s/profile.json", results->folder);
    snprintf(work.store, sizeof work.store, "%s/imported.db", results->folder);

    exectime_status *status = measure(results, &work);
    unlink(work.profile);
    unlink(work.store);
    return status;
}
