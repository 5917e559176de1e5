/* Devices' names: their settings, choosing by them, and the processor's former name. */
#include "tests/support/support.h"

#include "libprofiler/base/array.h"
#include "libprofiler/model/processor_name.h"
#include "store/store.h"

#include <exectime/estimate.h>
#include <exectime/profiler.h>

#include <stdio.h>

static exectime_backend *with_settings(exectime_backend *backend, const char *first,
                                       const char *second)
{
    exectime_backend *made;
    assert_ok(exectime_backend_with_settings(backend, (const char *[]){first, second}, 2, &made));
    exectime_backend_free(backend);
    return made;
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

START_TEST(settings_join_the_name_in_one_order)
{
    int destroyed = 0;
    exectime_backend_options options = {.struct_size = sizeof options,
                                        .id = "npu",
                                        .device = "Chip [rev 2]",
                                        .user = &destroyed,
                                        .destroy = count_call};
    exectime_backend *backend;
    assert_ok(exectime_backend_new(&options, &backend));
    backend = with_settings(backend, "threads=4", "power=very low");
    ck_assert_str_eq(exectime_backend_device(backend), "Chip [rev 2] [power=very low, threads=4]");
    backend = with_settings(backend, "threads=1", "a=b=c");
    ck_assert_str_eq(exectime_backend_device(backend),
                     "Chip [rev 2] [a=b=c, power=very low, threads=1]");
    const char *bad[] = {"threads", "=1", "a=", "a b=1", "a=1,b=2", "a=[1]", NULL};
    for (size_t i = 0; i < XT_LENGTH(bad); i++) {
        exectime_backend *refused;
        assert_fails(exectime_backend_with_settings(backend, &bad[i], 1, &refused),
                     EXECTIME_ERROR_ARGUMENT, "setting");
    }
    ck_assert_int_eq(destroyed, 0);
    exectime_backend_free(backend);
    ck_assert_int_eq(destroyed, 1);
}

START_TEST(a_list_of_devices_survives_odd_names)
{
    const char *names[] = {"Cortex-A55 + Cortex-A78", "Xeon @ 2GHz + fan @ 5V", "A + B [path=a@b]",
                           ""};
    const char *ids[] = {"a", "b", "c", "d"};
    char devices[XT_MAX_DEVICES_BYTES + 1] = "";
    const size_t order[] = {1, 3, 2, 0, 1, 0, 2};
    for (size_t i = 0; i < XT_LENGTH(order); i++)
        assert_ok(xt_devices_add(devices, ids[order[i]], names[order[i]]));
    assert_fails(xt_devices_add(devices, "e", "A + B@C"), EXECTIME_ERROR_ARGUMENT, "two devices");
    xt_device each;
    const char *rest = devices;
    for (size_t i = 0; i < XT_LENGTH(names); i++) {
        ck_assert_ptr_nonnull(rest = xt_devices_next(rest, &each));
        ck_assert_str_eq(each.name, names[i]);
    }
    ck_assert_ptr_null(xt_devices_next(rest, &each));
}

static int64_t expected_ns(exectime_store *store, const char *backend)
{
    exectime_op op = test_op("Relu", 8);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(store, backend, &op, &estimate));
    return estimate.ns;
}

START_TEST(a_setting_chooses_among_the_devices_that_have_its_key)
{
    exectime_store *store = test_memory_store();
    exectime_op op = test_op("Relu", 8);
    const char *backends[] = {"cpu@X", "cpu@X [threads=1]", "cpu@X [threads=12]", "gpu@Y"};
    for (int64_t i = 0; i < 4; i++) {
        assert_ok(exectime_store_record(store, backends[i], &op, 10 + i));
        assert_ok(exectime_store_record_run(store, "net", &backends[i], 1, 20 + i));
    }
    const char *setting = "threads=1";
    exectime_selection selection = {
        .struct_size = sizeof selection, .settings = &setting, .setting_count = 1};
    exectime_store *part;
    assert_ok(exectime_store_select(store, &selection, &part));
    ck_assert_int_eq(expected_ns(part, "cpu"), 11);
    ck_assert_int_eq(expected_ns(part, "gpu"), 13);
    ck_assert_uint_eq(HASH_COUNT(part->table.workloads), 2);
    exectime_store_free(part);

    assert_ok(exectime_store_register_device(store, "cpu", "X [threads=12]"));
    assert_ok(exectime_store_select(store, NULL, &part));
    ck_assert_int_eq(expected_ns(part, "cpu"), 12);
    exectime_store_free(part);

    selection.workload = "nett";
    assert_fails(exectime_store_select(store, &selection, &part), EXECTIME_ERROR_ARGUMENT,
                 "has \"net\"");
    setting = "threads=3";
    assert_fails(exectime_store_select(store, &selection, &part), EXECTIME_ERROR_ARGUMENT,
                 "cpu@X [threads=12]");
    exectime_store_free(store);
}

START_TEST(a_store_keeps_the_processors_former_name)
{
    const xt_processor *processor = xt_this_processor();
    exectime_store *store = test_memory_store();
    exectime_op op = test_op("Relu", 8);
    char former[XT_PROCESSOR_NAME_SIZE + 8];
    snprintf(former, sizeof former, "cpu@%s", processor->former_name);
    assert_ok(exectime_store_record(store, former, &op, 77));

    exectime_backend *cpu;
    exectime_profiler *profiler;
    exectime_site *site;
    exectime_run *run;
    exectime_token *token;
    assert_ok(exectime_cpu_backend_new(NULL, &cpu));
    ck_assert_str_eq(exectime_backend_device(cpu), processor->name);
    assert_ok(exectime_store_register_device(store, "cpu", processor->name));
    ck_assert_int_eq(expected_ns(store, "cpu"), 77);
    assert_ok(exectime_profiler_new(store, NULL, &profiler));
    assert_ok(exectime_observer_prepare(exectime_profiler_observer(profiler), cpu, &op, &site));
    exectime_observer_run_begin(exectime_profiler_observer(profiler), &run);
    exectime_observer_op_begin(run, site, &token);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    exectime_profiler_free(profiler);
    ck_assert_uint_eq(test_entry(store, "Relu").count, 2);
    exectime_backend_free(cpu);
    exectime_store_free(store);
}

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("devices", &tests);
    tcase_add_test(tests, settings_join_the_name_in_one_order);
    tcase_add_test(tests, a_list_of_devices_survives_odd_names);
    tcase_add_test(tests, a_setting_chooses_among_the_devices_that_have_its_key);
    tcase_add_test(tests, a_store_keeps_the_processors_former_name);
    return suite;
}
