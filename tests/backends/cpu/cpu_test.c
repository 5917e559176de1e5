#include "libprofiler/base/clock.h"
#include "libprofiler/model/processor_name.h"
#include "tests/backends/timer_conformance.h"

#include <string.h>

static exectime_backend *open_cpu(void)
{
    exectime_backend *backend;
    assert_ok(exectime_cpu_backend_new(NULL, &backend));
    ck_assert_str_eq(exectime_backend_id(backend), "cpu");
    ck_assert_str_ne(exectime_backend_device(backend), "");
    return backend;
}

static int64_t sleep_a_while(int thread)
{
    int64_t ns = (5 + thread) * XT_MILLISECOND;
    xt_sleep_ns(ns);
    return ns;
}

START_TEST(the_device_is_the_model_name_with_its_generation)
{
    xt_processor processor;
    xt_processor_read(test_write_file("cpuinfo", "processor\t: 0\ncpu family\t: 6\nmodel\t\t: 85\n"
                                                 "model name\t: Fast Chip @ 2.50GHz  \n"),
                      &processor);
    ck_assert_str_eq(processor.name, "Fast Chip @ 2.50GHz (family 6, model 85)");
    ck_assert_str_eq(processor.former_name, "Fast Chip @ 2.50GHz");
}
END_TEST

START_TEST(an_arm_device_is_named_by_its_kinds_of_core)
{
    xt_processor processor;
    xt_processor_read(test_write_file("cpuinfo", "CPU implementer\t: 0x41\nCPU part\t: 0xd05\n\n"
                                                 "CPU implementer\t: 0x41\nCPU part\t: 0xd05\n\n"
                                                 "CPU implementer\t: 0x41\nCPU part\t: 0xd41\n\n"
                                                 "CPU implementer\t: 0x99\nCPU part\t: 0x001\n"),
                      &processor);
    ck_assert_str_eq(processor.name, "Cortex-A55 + Cortex-A78 + Arm core 0x99:0x001");
    ck_assert_str_eq(strchr(processor.former_name, ' '), " 0xd05 0xd41 0x001");
}
END_TEST

Suite *test_suite(void)
{
    static const timer_subject cpu = {.open = open_cpu, .work = sleep_a_while};
    TCase *tests;
    Suite *suite = test_suite_new("cpu", &tests);
    add_timer_conformance(tests, &cpu);
    tcase_add_test(tests, the_device_is_the_model_name_with_its_generation);
    tcase_add_test(tests, an_arm_device_is_named_by_its_kinds_of_core);
    return suite;
}
