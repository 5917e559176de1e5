/* The observer interface: observers of one's own, groups, and ops described as they begin. */
#include "tests/observer/fixture.h"

#include <stdio.h>
#include <string.h>

static fixture f;
static char calls[256];

static void note(const char *call, const char *who)
{
    size_t used = strlen(calls);
    snprintf(calls + used, sizeof calls - used, "%s%s ", call, who);
}

static exectime_status *log_prepare(void *user, const exectime_site_info *info, void **site)
{
    note(info->op->name, user);
    *site = user;
    return NULL;
}

static void *log_run_begin(void *user)
{
    return user;
}

static void *log_op_begin(void *run, void *site)
{
    note("begin", run);
    return site;
}

static void log_op_end(void *run, void *token)
{
    ck_assert_ptr_eq(run, token);
    note("end", token);
}

static void log_release(void *user, void *site)
{
    ck_assert_ptr_eq(user, site);
    note("release", site);
}

static exectime_observer *logging_observer(const char *name)
{
    exectime_observer_vtable vtable = {.struct_size = sizeof vtable,
                                       .prepare = log_prepare,
                                       .run_begin = log_run_begin,
                                       .op_begin = log_op_begin,
                                       .op_end = log_op_end,
                                       .release = log_release};
    exectime_observer *observer;
    assert_ok(exectime_observer_new(&vtable, (void *)name, &observer));
    return observer;
}

START_TEST(a_group_begins_in_order_and_ends_in_reverse)
{
    fixture_open(&f, false, NO_OPTIONS);
    exectime_observer *members[] = {logging_observer("1"), NULL, logging_observer("2"), f.observer};
    assert_ok(exectime_observer_group_new(members, 4, &f.observer));
    exectime_run *run = fixture_run(&f);
    exectime_token *token = fixture_begin(run, fixture_site(&f, "Conv"));
    exectime_observer_op_credit(run, token, &(int64_t){42});
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    exectime_observer_free(f.observer);
    ck_assert_str_eq(calls, "Conv1 Conv2 begin1 begin2 end2 end1 release1 release2 ");
    ck_assert_int_eq(test_entry(f.store, "Conv").total_ns, 42);
    exectime_observer_free(members[0]);
    exectime_observer_free(members[2]);
    fixture_close(&f);
}
END_TEST

START_TEST(a_group_undoes_a_prepare_that_one_member_refuses)
{
    fixture_open(&f, false, NO_OPTIONS);
    exectime_observer *members[] = {logging_observer("1"), f.observer};
    assert_ok(exectime_observer_group_new(members, 2, &f.observer));
    f.clock.refuse_timers = true;
    exectime_op op = test_op("Conv", 1);
    exectime_site *site;
    assert_fails(exectime_observer_prepare(f.observer, f.backend, &op, &site), EXECTIME_ERROR_TIMER,
                 "no counters");
    ck_assert_str_eq(calls, "Conv1 release1 ");
    exectime_observer_free(f.observer);
    exectime_observer_free(members[0]);
    fixture_close(&f);
}
END_TEST

START_TEST(each_description_is_prepared_once)
{
    exectime_backend *backend = fake_backend("npu", &f.clock, true);
    f.observer = logging_observer("");
    exectime_run *run = fixture_run(&f);
    exectime_tensor inputs[100];
    for (int i = 0; i < 3; i++) {
        int64_t dims[] = {i == 2 ? 8 : 4, i == 2 ? 4 : 8};
        for (size_t j = 0; j < 100; j++)
            inputs[j] = (exectime_tensor){"float", dims, 2};
        exectime_op op = test_op("Sum", 0);
        op.inputs = inputs;
        op.input_count = _i ? 100 : 1;
        exectime_token *token;
        assert_ok(exectime_observer_op_begin_unprepared(run, backend, &op, &token));
        exectime_observer_op_end(run, token);
    }
    exectime_observer_run_end(run);
    ck_assert_str_eq(calls, "Sum begin end begin end Sum begin end ");
    exectime_observer_free(f.observer);
    exectime_backend_free(backend);
}
END_TEST

START_TEST(a_null_observer_and_a_strangers_site_do_nothing)
{
    fixture_open(&f, true, NO_OPTIONS);
    exectime_site *profilers_site = fixture_site(&f, "Conv");
    f.observer = NULL;
    ck_assert_ptr_null(fixture_site(&f, "Conv"));
    fixture_run_op(&f, profilers_site, 1);
    f.observer = logging_observer("1");
    fixture_run_op(&f, profilers_site, 1);
    ck_assert_str_eq(calls, "");
    ck_assert_uint_eq(test_entry(f.store, "Conv").count, 0);
    exectime_observer_free(f.observer);
    fixture_close(&f);
}
END_TEST

static void log_op_cancel(void *run, void *token)
{
    (void)run;
    note("cancel", token);
}

static void log_run_cancel(void *run)
{
    note("abort", run);
}

START_TEST(cancelling_reaches_each_member_or_else_ends)
{
    fixture_open(&f, true, NO_OPTIONS);
    exectime_observer_vtable vtable = {.struct_size = sizeof vtable,
                                       .prepare = log_prepare,
                                       .run_begin = log_run_begin,
                                       .op_begin = log_op_begin,
                                       .op_end = log_op_end,
                                       .op_cancel = log_op_cancel,
                                       .run_cancel = log_run_cancel};
    exectime_observer *members[] = {logging_observer("1"), NULL, f.observer};
    assert_ok(exectime_observer_new(&vtable, "2", &members[1]));
    assert_ok(exectime_observer_group_new(members, 3, &f.observer));
    exectime_site *site = fixture_site(&f, "Conv");
    exectime_run *run = fixture_run(&f);
    exectime_token *token = NULL;
    exectime_observer_op_next(run, site, &token);
    exectime_observer_op_next(run, site, &token);
    exectime_observer_op_cancel(run, token);
    exectime_observer_run_cancel(run);
    ck_assert_str_eq(calls,
                     "Conv1 Conv2 begin1 begin2 end2 end1 begin1 begin2 cancel2 end1 abort2 ");
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    ck_assert_uint_eq(test_entry(f.store, "Conv").count, 0);
    exectime_observer_free(f.observer);
    exectime_observer_free(members[0]);
    exectime_observer_free(members[1]);
    fixture_close(&f);
}
END_TEST

START_TEST(a_bad_unprepared_op_is_refused_even_beside_a_good_one)
{
    fixture_open(&f, true, NO_OPTIONS);
    const int64_t dims[] = {4, -1};
    const exectime_tensor tensors[] = {{"float", dims, 1},
                                       {"float", NULL, 1},
                                       {"float", dims, 33},
                                       {"float", dims, 2},
                                       {"", dims, 1}};
    exectime_run *run = fixture_run(&f);
    for (size_t i = 0; i < 6; i++) {
        exectime_op op = test_op("Conv", 0);
        op.inputs = i < 5 ? &tensors[i] : NULL;
        op.input_count = 1;
        exectime_token *token;
        exectime_status *status =
            exectime_observer_op_begin_unprepared(run, f.backend, &op, &token);
        ck_assert((status != NULL) == (i > 0) && (token != NULL) == (i == 0));
        exectime_status_free(status);
        exectime_observer_op_end(run, token);
    }
    exectime_observer_run_end(run);
    ck_assert_uint_eq(fixture_counts(&f).recorded, 1);
    fixture_close(&f);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("observer", &tests);
    tcase_add_test(tests, a_group_begins_in_order_and_ends_in_reverse);
    tcase_add_test(tests, a_group_undoes_a_prepare_that_one_member_refuses);
    tcase_add_loop_test(tests, each_description_is_prepared_once, 0, 2);
    tcase_add_test(tests, a_null_observer_and_a_strangers_site_do_nothing);
    tcase_add_test(tests, cancelling_reaches_each_member_or_else_ends);
    tcase_add_test(tests, a_bad_unprepared_op_is_refused_even_beside_a_good_one);
    return suite;
}
