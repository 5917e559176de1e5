/* Tables in the layouts that loaders use, and the alignment of clocks. */
#include "backends/opencl/event.h"
#include "backends/opencl/hook.h"
#include "tests/backends/opencl/fake_driver.h"
#include "tests/backends/opencl/rig.h"

static cl_int refuse(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local,
                     cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    (void)queue, (void)kernel, (void)dimensions, (void)offset, (void)global, (void)local;
    (void)wait_count, (void)wait_list, (void)event;
    return CL_OUT_OF_RESOURCES;
}

static xt_interest no_interest(void)
{
    return XT_INTEREST_NONE;
}

static const xt_listener idle = {.interest = no_interest};

static cl_platform_id fake_platform(void)
{
    rig_add_fake_driver();
    xt_opencl_device device;
    assert_ok(xt_opencl_pick_device(FAKE_DEVICE_NAME, &device));
    return device.platform;
}

static cl_int no_info(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                      size_t *needed)
{
    (void)platform, (void)name, (void)size, (void)value, (void)needed;
    return CL_INVALID_VALUE;
}

/* An ICD 2.0 driver's object, with a loader that fills in the second word, and one that does not.
 */
START_TEST(under_icd_2_the_loaders_own_table_is_patched)
{
    static cl_icd_dispatch drivers = {.clGetPlatformInfo = no_info,
                                      .clEnqueueNDRangeKernel = refuse};
    static cl_icd_dispatch loaders = {.clGetPlatformInfo = no_info,
                                      .clEnqueueNDRangeKernel = refuse};
    memcpy(&drivers, &(uintptr_t){XT_ICD2_TAG}, sizeof(uintptr_t));
    cl_icd_dispatch *object[] = {&drivers, _i ? &loaders : NULL};
    cl_command_queue queue = (cl_command_queue)object;
    xt_hook_listen(&idle);
    ck_assert_ptr_null(
        xt_wrappers_patch(xt_enqueue_wrappers, clGetPlatformInfo, fake_platform(), object));

    ck_assert((loaders.clEnqueueNDRangeKernel != refuse) == _i);
    ck_assert((drivers.clEnqueueNDRangeKernel != refuse) == !_i);
    ck_assert_int_eq(object[_i]->clEnqueueNDRangeKernel(queue, NULL, 0, 0, 0, 0, 0, 0, 0),
                     CL_OUT_OF_RESOURCES);
    ck_assert(!object[_i]->clEnqueueReadBuffer);
}
END_TEST

START_TEST(a_hook_that_calls_bypass_is_an_error)
{
    rig_add_fake_driver();
    rig fake = rig_open(FAKE_DEVICE_NAME);
    static cl_icd_dispatch table;
    table = *xt_dispatch_originals(fake.session.queue);
    cl_command_queue queue = rig_new_queue(&fake, CL_QUEUE_PROFILING_ENABLE);
    *(cl_icd_dispatch **)queue = &table;
    exectime_backend *backend;
    assert_ok(exectime_opencl_backend_new(NULL, queue, &backend));
    exectime_backend_free(backend);

    table = *xt_dispatch_originals(fake.session.queue);
    assert_fails(exectime_opencl_backend_new(NULL, queue, &backend), EXECTIME_ERROR_TIMER,
                 "link with an ICD loader");
    clReleaseCommandQueue(queue);
    rig_close(&fake);
}
END_TEST

START_TEST(a_queue_that_leads_to_no_table_is_refused)
{
    static const void *numbers[4] = {(void *)8};
    static const void *no_functions[4] = {numbers};
    void *handles[] = {(void *)7, (void *)4096, numbers, no_functions};
    exectime_backend *backend;
    assert_fails(exectime_opencl_backend_new(NULL, handles[_i], &backend), EXECTIME_ERROR_TIMER,
                 "exectime_opencl_direct_backend_new");
}
END_TEST

START_TEST(alignment_keeps_distances_and_follows_drift)
{
    int64_t offset = XT_NO_CLOCK_OFFSET;
    ck_assert_int_eq(
        xt_stamps_align(&(xt_stamps){.queued = 9000, .start = 9050}, 100, 130, &offset), 150);
    ck_assert_int_eq(
        xt_stamps_align(&(xt_stamps){.queued = 9100, .start = 9150}, 180, 220, &offset), 250);
    ck_assert_int_eq(
        xt_stamps_align(&(xt_stamps){.queued = 9500, .start = 9550}, 700, 710, &offset), 750);
    ck_assert_int_eq(
        xt_stamps_align(&(xt_stamps){.queued = 9900, .start = 9950}, 800, 810, &offset), 860);
}
END_TEST

START_TEST(a_device_is_picked_by_part_of_its_name)
{
    rig_add_fake_driver();
    xt_opencl_device device;
    assert_ok(xt_opencl_pick_device("KE DEV", &device));
    ck_assert_str_eq(device.name, FAKE_DEVICE_NAME);
    assert_fails(xt_opencl_pick_device("abacus", &device), EXECTIME_ERROR_ARGUMENT,
                 "\"" FAKE_DEVICE_NAME "\"");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("opencl-hook", &tests);
    tcase_add_loop_test(tests, under_icd_2_the_loaders_own_table_is_patched, 0, 2);
    tcase_add_test(tests, a_hook_that_calls_bypass_is_an_error);
    tcase_add_loop_test(tests, a_queue_that_leads_to_no_table_is_refused, 0, 4);
    tcase_add_test(tests, alignment_keeps_distances_and_follows_drift);
    tcase_add_test(tests, a_device_is_picked_by_part_of_its_name);
    return suite;
}
