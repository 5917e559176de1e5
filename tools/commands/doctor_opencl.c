/* A driver may hang or crash at any call, so only child processes ever make one. */
#include "backends/opencl/devices.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/units.h"
#include "libprofiler/measure/stopwatch.h"
#include "tools/cli/cli.h"
#include "tools/commands/doctor.h"

#include <exectime/opencl.h>

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_DEVICES 64
#define WORK_ITEMS 4096

static const char kernel_source[] = "kernel void spin(global uint *out) {\n"
                                    "    uint x = get_global_id(0);\n"
                                    "    for (int i = 0; i < 256; i++)\n"
                                    "        x = (x ^ (x >> 7)) * 2654435761u + i;\n"
                                    "    out[get_global_id(0)] = x;\n"
                                    "}\n";

static const char fix_driver[] =
    "Update or reinstall the driver, and see whether clinfo works. OCL_ICD_VENDORS can name a "
    "folder of .icd files that leaves it out.";
static const char fix_hang[] =
    "If the machine is busy, try a longer --timeout. Otherwise update the driver, or leave it out "
    "of the folder of .icd files that OCL_ICD_VENDORS names.";
static const char fix_hook[] =
    "Use an ICD loader (ocl-icd or Khronos's libOpenCL.so.1), and unset LD_PRELOAD and "
    "OPENCL_LAYERS if they load another OpenCL tool.";
static const char fix_stamps[] =
    "Update the driver. Until then, time this device from the host: use "
    "exectime_cpu_backend_new under an id of its own, and call clFinish before each op ends.";

/* In memory that a child shares with its parent. */
typedef struct examination {
    const char *step; /* what the child is doing; static */
    bool complete;
    cli_finding finding;
    size_t device_count;
    xt_opencl_device devices[MAX_DEVICES]; /* only the names outlive the child that listed them */
    size_t chosen;
    int64_t timeout_ns;
} examination;

static void begin_step(examination *exam, const char *step, const char *advice)
{
    exam->step = step;
    exam->finding.advice = advice;
}

static exectime_status *list_devices(examination *exam)
{
    xt_opencl_device *devices;
    size_t count;
    XT_TRY(xt_opencl_list_devices(&devices, &count));
    for (size_t i = 0; i < count && i < MAX_DEVICES; i++)
        exam->devices[exam->device_count++] = devices[i];
    free(devices);
    return NULL;
}

static bool same_names(const xt_opencl_device *a, const xt_opencl_device *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->platform_name, b->platform_name) == 0;
}

/* By name, since the order of platforms differs from one process to the next. */
static exectime_status *open_chosen(const examination *exam, xt_opencl_session *session)
{
    const xt_opencl_device *wanted = &exam->devices[exam->chosen];
    size_t twins_before = 0;
    for (size_t i = 0; i < exam->chosen; i++)
        twins_before += same_names(&exam->devices[i], wanted);
    xt_opencl_device *devices;
    size_t count;
    XT_TRY(xt_opencl_list_devices(&devices, &count));
    size_t found = 0;
    while (found < count && !(same_names(&devices[found], wanted) && !twins_before--))
        found++;
    exectime_status *status = found < count
                                  ? xt_opencl_open(&devices[found], session)
                                  : xt_error(EXECTIME_ERROR_UNSUPPORTED, "it is no longer listed");
    free(devices);
    return status;
}

static exectime_status *make_kernel(const xt_opencl_session *session, cl_kernel *kernel)
{
    XT_TRY(xt_opencl_build_kernel(session, kernel_source, "spin", kernel));
    cl_int result;
    cl_mem buffer = xt_cl.clCreateBuffer(session->context, CL_MEM_WRITE_ONLY,
                                         WORK_ITEMS * sizeof(cl_uint), NULL, &result);
    XT_TRY(xt_opencl_check(result, "clCreateBuffer"));
    return xt_opencl_check(xt_cl.clSetKernelArg(*kernel, 0, sizeof buffer, &buffer),
                           "clSetKernelArg");
}

static exectime_status *run_kernel(cl_command_queue queue, cl_kernel kernel, cl_event *event)
{
    size_t items = WORK_ITEMS;
    XT_TRY(xt_opencl_check(
        xt_cl.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, event),
        "clEnqueueNDRangeKernel"));
    return xt_opencl_check(xt_cl.clFinish(queue), "clFinish");
}

static exectime_status *read_event(cl_event event, int64_t host_ns, int64_t *ns)
{
    cl_ulong stamps[2];
    const cl_profiling_info names[] = {CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END};
    for (size_t i = 0; i < 2; i++)
        XT_TRY(xt_opencl_check(
            xt_cl.clGetEventProfilingInfo(event, names[i], sizeof *stamps, &stamps[i], NULL),
            "clGetEventProfilingInfo"));
    *ns = (int64_t)(stamps[1] - stamps[0]);
    if (*ns <= 0 || *ns / 2 > host_ns)
        return xt_error(EXECTIME_ERROR_TIMER,
                        "the driver reads %s for a kernel that the host waited %s for",
                        xt_duration_text(*ns).text, xt_duration_text(host_ns).text);
    return NULL;
}

/* The child ends right after this, which releases what it made. */
static exectime_status *check_device(examination *exam)
{
    xt_opencl_session session;
    cl_kernel kernel;
    cl_event event;
    exectime_backend *backend;
    xt_stopwatch watch;
    int64_t event_ns, hooked_ns;
    begin_step(exam, "opening the device", fix_driver);
    XT_TRY(open_chosen(exam, &session));
    begin_step(exam, "compiling a kernel", fix_driver);
    XT_TRY(make_kernel(&session, &kernel));
    begin_step(exam, "running a kernel", fix_driver);
    XT_TRY(run_kernel(session.queue, kernel, NULL));

    begin_step(exam, "hooking the driver", fix_hook);
    XT_TRY(exectime_opencl_backend_new(NULL, session.queue, &backend));
    XT_TRY(xt_stopwatch_open(&watch, backend, exam->timeout_ns));
    int64_t began_ns = xt_now_ns();
    xt_stopwatch_start(&watch);
    XT_TRY(run_kernel(session.queue, kernel, &event));
    begin_step(exam, "reading a kernel's time", fix_stamps);
    XT_TRY(read_event(event, xt_now_ns() - began_ns, &event_ns));
    XT_TRY(xt_stopwatch_stop(&watch, &hooked_ns));
    begin_step(exam, "checking the hook", fix_hook);
    if (hooked_ns != event_ns)
        return xt_error(EXECTIME_ERROR_TIMER, "it saw %s of a kernel that took %s",
                        xt_duration_text(hooked_ns).text, xt_duration_text(event_ns).text);

    size_t resolution = 0;
    xt_cl.clGetDeviceInfo(session.device.id, CL_DEVICE_PROFILING_TIMER_RESOLUTION,
                          sizeof resolution, &resolution, NULL);
    snprintf(exam->finding.detail, sizeof exam->finding.detail,
             "resolution %s; the hook saw a kernel of %s",
             xt_duration_text((int64_t)resolution).text, xt_duration_text(hooked_ns).text);
    return NULL;
}

static _Noreturn void be_child(examination *exam, exectime_status *(*check)(examination *))
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    exectime_status *failure = check(exam);
    if (failure)
        snprintf(exam->finding.detail, sizeof exam->finding.detail, "%s: %s", exam->step,
                 exectime_status_message(failure));
    else
        exam->finding.advice = NULL;
    exam->finding.verdict = failure ? CLI_FAILED : CLI_PASSED;
    exam->complete = true;
    _exit(0);
}

static bool has_ended(pid_t child, int64_t timeout_ns, int *status)
{
    xt_wait wait = xt_wait_begin(timeout_ns);
    while (waitpid(child, status, WNOHANG) == 0)
        if (!xt_wait_pause(&wait))
            return false;
    return true;
}

/* Leaves the outcome in exam->finding. */
static exectime_status *examine(examination *exam, exectime_status *(*check)(examination *))
{
    cli_finding *finding = &exam->finding;
    exam->complete = false;
    begin_step(exam, "listing the devices", fix_driver);
    pid_t child = fork();
    if (child < 0)
        return xt_system_error(errno, "cannot start a process");
    if (child == 0)
        be_child(exam, check);
    int status = 0;
    if (!has_ended(child, exam->timeout_ns, &status)) {
        kill(child, SIGKILL);
        /* A process that is stuck in the kernel outlives even this. */
        has_ended(child, XT_SECOND, &status);
        *finding = (cli_finding){.verdict = CLI_FAILED, .advice = fix_hang};
        snprintf(finding->detail, sizeof finding->detail, "%s: no answer after %s", exam->step,
                 xt_duration_text(exam->timeout_ns).text);
    } else if (!exam->complete) {
        *finding = (cli_finding){.verdict = CLI_FAILED, .advice = fix_driver};
        snprintf(finding->detail, sizeof finding->detail, "%s: the driver ended the process (%s)",
                 exam->step, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it called exit");
    }
    return NULL;
}

static exectime_status *examine_all(examination *exam, cli_finding_fn report, void *user)
{
    static const cli_finding no_device = {
        CLI_WARNED, "no device",
        "To time OpenCL, install your GPU's driver, or PoCL (Debian: pocl-opencl-icd)."};
    XT_TRY(examine(exam, list_devices));
    if (exam->finding.verdict == CLI_FAILED || !exam->device_count) {
        report(user, "OpenCL", exam->finding.verdict == CLI_FAILED ? &exam->finding : &no_device);
        return NULL;
    }
    for (; exam->chosen < exam->device_count; exam->chosen++) {
        char check[XT_MAX_NAME_BYTES + sizeof "OpenCL: "];
        snprintf(check, sizeof check, "OpenCL: %s", exam->devices[exam->chosen].name);
        cli_progress("checking %s", check);
        XT_TRY(examine(exam, check_device));
        report(user, check, &exam->finding);
    }
    return NULL;
}

exectime_status *cli_check_opencl(int64_t timeout_ns, cli_finding_fn report, void *user)
{
    examination *exam =
        mmap(NULL, sizeof *exam, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (exam == MAP_FAILED)
        return xt_no_memory();
    exam->timeout_ns = timeout_ns;
    exectime_status *status = examine_all(exam, report, user);
    munmap(exam, sizeof *exam);
    return status;
}
