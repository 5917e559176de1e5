/* A library that launches several kernels for one call, and returns only the last one's event. */
#include "libprofiler/base/clock.h"
#include "tests/backends/opencl/rig.h"

#include <clblast_c.h>
#include <stdio.h>

#define TRIES 8

typedef struct timing {
    int64_t wall_ns;
    int64_t own_event_ns;
    int64_t op_ns;
} timing;

/* An odd n makes CLBlast pad its inputs and unpad the result, in kernels of their own. */
static timing time_sgemm(rig *real, size_t n)
{
    static int calls;
    char name[32];
    snprintf(name, sizeof name, "Sgemm %d", calls++);
    cl_command_queue *queue = &real->session.queue;
    size_t bytes[4] = {n * n * sizeof(float), n * n * sizeof(float), n * n * sizeof(float)};
    assert_cl(CLBlastSGemmTempBufferSize(CLBlastLayoutRowMajor, CLBlastTransposeNo,
                                         CLBlastTransposeNo, n, n, n, 0, n, 0, n, 0, n, queue,
                                         &bytes[3]));
    cl_mem buffers[4];
    for (size_t i = 0; i < 4; i++) {
        buffers[i] =
            clCreateBuffer(real->session.context, CL_MEM_READ_WRITE, bytes[i] + 4, NULL, NULL);
        assert_cl(clEnqueueFillBuffer(*queue, buffers[i], &(float){1}, sizeof(float), 0,
                                      bytes[i] + 4, 0, NULL, NULL));
    }
    assert_cl(clFinish(*queue));

    cl_event last;
    int64_t start_ns = xt_now_ns();
    exectime_token *token = rig_begin(real, name);
    assert_cl(CLBlastSgemmWithTempBuffer(
        CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1, buffers[0], 0, n,
        buffers[1], 0, n, 0, buffers[2], 0, n, queue, &last, buffers[3]));
    rig_end(real, token);
    assert_cl(clFinish(*queue));
    timing result = {.wall_ns = xt_now_ns() - start_ns};
    result.op_ns = rig_time_of(real, name);
    result.own_event_ns = rig_consume_event(last);
    for (size_t i = 0; i < 4; i++)
        clReleaseMemObject(buffers[i]);
    return result;
}

START_TEST(an_sgemm_is_timed_within_a_tenth_of_its_wall_time)
{
    rig real = rig_open(NULL);
    size_t n = real.session.device.type & CL_DEVICE_TYPE_GPU ? 6001 : 1001;
    time_sgemm(&real, n); /* compiles */
    /* A busy machine leaves gaps between the kernels, which belong to no command. */
    timing best = time_sgemm(&real, n);
    for (int i = 1; i < TRIES && best.op_ns * 10 < best.wall_ns * 9; i++)
        best = time_sgemm(&real, n);
    printf("Sgemm at n = %zu: wall %.2f ms, op %.2f ms, its own event %.2f ms\n", n,
           (double)best.wall_ns / 1e6, (double)best.op_ns / 1e6, (double)best.own_event_ns / 1e6);
    fflush(stdout);
    ck_assert_int_ge(best.op_ns * 10, best.wall_ns * 9);
    ck_assert_int_le(best.op_ns * 10, best.wall_ns * 11);
    ck_assert_int_lt(best.own_event_ns * 2, best.wall_ns);
    CLBlastClearCache();
    rig_close(&real);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("opencl-clblast", &tests);
    tcase_set_timeout(tests, 400);
    tcase_add_test(tests, an_sgemm_is_timed_within_a_tenth_of_its_wall_time);
    return suite;
}
