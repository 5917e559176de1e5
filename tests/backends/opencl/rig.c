#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "tests/backends/opencl/rig.h"

#include "libprofiler/base/clock.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void rig_add_fake_driver(void)
{
    const char *installed = getenv("OCL_ICD_VENDORS");
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*.icd", installed ? installed : "/etc/OpenCL/vendors");
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        ck_assert_int_eq(symlink(found.gl_pathv[i], test_path(basename(found.gl_pathv[i]))), 0);
    globfree(&found);
    snprintf(pattern, sizeof pattern, "%s/tests/backends/opencl/libfake-driver.so\n",
             getenv("EXECTIME_BUILD"));
    test_write_file("fake.icd", pattern);
    setenv("OCL_ICD_VENDORS", test_path(""), 1);
}

xt_opencl_session rig_open_session(const char *device_name)
{
    xt_opencl_device device;
    xt_opencl_session session;
    assert_ok(
        xt_opencl_pick_device(device_name ? device_name : getenv("EXECTIME_TEST_DEVICE"), &device));
    assert_ok(xt_opencl_open(&device, &session));
    return session;
}

rig rig_open(const char *device_name)
{
    rig self = {.session = rig_open_session(device_name), .store = test_memory_store()};
    assert_ok(exectime_opencl_backend_new(NULL, self.session.queue, &self.backend));
    assert_ok(exectime_profiler_new(self.store, NULL, &self.profiler));
    exectime_observer_run_begin(exectime_profiler_observer(self.profiler), &self.run);
    return self;
}

void rig_close(rig *self)
{
    exectime_observer_run_end(self->run);
    exectime_profiler_free(self->profiler);
    exectime_store_free(self->store);
    exectime_backend_free(self->backend);
    xt_opencl_close(&self->session);
}

cl_command_queue rig_new_queue(const rig *self, cl_command_queue_properties properties)
{
    cl_command_queue queue =
        clCreateCommandQueue(self->session.context, self->session.device.id, properties, NULL);
    ck_assert_ptr_nonnull(queue);
    return queue;
}

exectime_token *rig_begin(rig *self, const char *op_name)
{
    exectime_op op = test_op(op_name, 1);
    exectime_token *token;
    assert_ok(exectime_observer_op_begin_unprepared(self->run, self->backend, &op, &token));
    return token;
}

void rig_end(rig *self, exectime_token *token)
{
    exectime_observer_op_end(self->run, token);
}

exectime_status *rig_flush(rig *self, int64_t timeout_ns)
{
    exectime_observer_run_end(self->run);
    exectime_status *status = exectime_profiler_flush(self->profiler, timeout_ns);
    exectime_observer_run_begin(exectime_profiler_observer(self->profiler), &self->run);
    return status;
}

int64_t rig_time_of(rig *self, const char *op_name)
{
    assert_ok(rig_flush(self, 60 * XT_SECOND));
    exectime_entry entry = test_entry(self->store, op_name);
    ck_assert_uint_eq(entry.count, 1);
    return entry.total_ns;
}

int64_t rig_consume_event(cl_event event)
{
    cl_ulong start;
    cl_ulong end;
    assert_cl(clWaitForEvents(1, &event));
    assert_cl(
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    assert_cl(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    assert_cl(clReleaseEvent(event));
    return (int64_t)(end - start);
}
