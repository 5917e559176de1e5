#include "libprofiler/base/clock.h"
#include "observer/trace/event_file.h"
#include "observer/trace/queue_rows.h"
#include "tests/observer/trace/fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *path;
static exectime_trace *trace;
static exectime_observer *observer;
static fake_clock fake;
static exectime_backend *device;
static json_object *events;

static void set_up(void)
{
    path = test_path("trace.json");
    exectime_trace_options options = {.struct_size = sizeof options, .max_pending = 2};
    assert_ok(exectime_trace_open(path, &options, &trace));
    observer = exectime_trace_observer(trace);
    device = fake_backend("npu", &fake, false);
    events = NULL;
}

static void tear_down(void)
{
    assert_ok(exectime_trace_close(trace, 0));
    exectime_backend_free(device);
    json_object_put(events);
}

static exectime_status *close_and_read(void)
{
    exectime_status *status = exectime_trace_close(trace, XT_MILLISECOND);
    trace = NULL;
    events = read_events(path, false);
    return status;
}

/* One run, at a site that is released as soon as it ends. */
static void run_op(exectime_op op, size_t times, fake_command *command)
{
    exectime_site *site;
    exectime_run *run;
    exectime_token *token;
    assert_ok(exectime_observer_prepare(observer, device, &op, &site));
    exectime_observer_run_begin(observer, &run);
    for (size_t i = 0; i < times; i++) {
        exectime_observer_op_begin(run, site, &token);
        exectime_observer_op_credit(run, token, command);
        exectime_observer_op_end(run, token);
    }
    exectime_observer_run_end(run);
    exectime_observer_release(observer, site);
}

#define assert_field(name, pointer, text) ck_assert_str_eq(event_field(events, name, pointer), text)

START_TEST(an_op_shows_its_description_and_links_to_its_kernel)
{
    exectime_tensor tensor = {"int8", (const int64_t[]){2, 3}, 2};
    exectime_op op = test_op("Conv", 0);
    op.inputs = op.outputs = &tensor;
    op.input_count = op.output_count = 1;
    op.label = "a \"b\"\n\xff";
    fake_command kernel = pretend_kernel("gemm", 0, 1005);
    run_op(op, 1, &kernel);
    assert_ok(close_and_read());
    assert_field("Conv", "/args/shape", "\"int8[2,3]->int8[2,3]\"");
    assert_field("Conv", "/args/size", "12");
    assert_field("Conv", "/args/label", "\"a \\\"b\\\"\\n?\"");
    assert_field("Conv", "/flow_out", "true");
    assert_field("gemm", "/flow_in", "true");
    assert_field("gemm", "/bind_id", event_field(events, "Conv", "/bind_id"));
    assert_field("gemm", "/dur", "1.005");
}
END_TEST

START_TEST(a_transfer_needs_no_timer)
{
    exectime_backend_options options = {.struct_size = sizeof options, .id = "untimed"};
    exectime_backend *untimed;
    exectime_site *site;
    exectime_run *run;
    exectime_token *token;
    assert_ok(exectime_backend_new(&options, &untimed));
    assert_ok(exectime_observer_prepare_transfer(observer, untimed, device, untimed, 8, 0, &site));
    exectime_backend_free(untimed);
    exectime_observer_run_begin(observer, &run);
    exectime_observer_op_begin(run, site, &token);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    assert_ok(close_and_read());
    assert_field("transfer", "/args/to", "\"npu\"");
    assert_field("transfer", "/flow_out", "null");
}
END_TEST

START_TEST(a_run_ends_without_waiting_and_closing_waits)
{
    fake_command kernel = pretend_kernel("slow", 0, 10);
    kernel.unfinished = kernel.finishes_when_hurried = true;
    run_op(test_op("Conv", 8), 1, &kernel);
    events = read_events(path, true);
    ck_assert_uint_eq(count_events(events, "Conv"), 1);
    ck_assert_uint_eq(count_events(events, "slow"), 0);
    json_object_put(events);
    assert_ok(close_and_read());
    assert_field("slow", "/args/size", "8");
}
END_TEST

START_TEST(a_stuck_command_holds_up_no_other)
{
    fake_command stuck = pretend_kernel("stuck", 0, 10);
    fake_command late = pretend_kernel("late", 0, 10);
    stuck.unfinished = late.unfinished = true;
    run_op(test_op("Stuck", 8), 1, &stuck);
    run_op(test_op("Late", 8), 1, &late);
    late.unfinished = false;
    run_op(test_op("Next", 8), 1, NULL);
    events = read_events(path, true);
    ck_assert_uint_eq(count_events(events, "late"), 1);
    json_object_put(events);
    assert_fails(close_and_read(), EXECTIME_ERROR_TIMEOUT, "1 ops, the first being Stuck");
    ck_assert_uint_eq(count_events(events, "late"), 1);
}
END_TEST

START_TEST(past_max_pending_commands_are_dropped_and_counted)
{
    fake_command kernel = pretend_kernel("slow", 0, 10);
    kernel.unfinished = kernel.finishes_when_hurried = true;
    run_op(test_op("Conv", 8), 5, &kernel);
    assert_fails(close_and_read(), EXECTIME_ERROR_TIMER, "3 dropped");
    ck_assert_uint_eq(count_events(events, "Conv"), 5);
    ck_assert_uint_eq(count_events(events, "slow"), 2);
}
END_TEST

START_TEST(an_untrusted_command_is_reported_and_not_drawn)
{
    fake_command kernel = pretend_kernel("bad", _i ? 0 : 20, 10);
    kernel.fails = _i;
    run_op(test_op("Conv", 8), 1, &kernel);
    assert_fails(close_and_read(), EXECTIME_ERROR_TIMER,
                 _i ? "Conv on npu: the kernel" : "ended before");
    ck_assert_uint_eq(count_events(events, "bad"), 0);
}
END_TEST

START_TEST(the_file_opens_when_cut_at_any_page)
{
    char label[5000] = "";
    exectime_op op = test_op("Conv", 8);
    op.label = label;
    for (size_t length = 0; length < sizeof label - 50; length += 50) {
        memset(label, 'x', length);
        run_op(op, 1 + length % 3, NULL);
    }
    assert_ok(close_and_read());
    struct stat file;
    ck_assert(!stat(path, &file) && file.st_size > 20 * XT_EVENT_PAGE);
    for (off_t pages = (file.st_size - 3) / XT_EVENT_PAGE; pages; pages--) {
        ck_assert(!truncate(path, pages * XT_EVENT_PAGE));
        json_object_put(read_events(path, true));
    }
}
END_TEST

START_TEST(a_failed_write_is_reported_and_leaves_whole_events)
{
    struct rlimit limit;
    ck_assert(!getrlimit(RLIMIT_FSIZE, &limit));
    ck_assert(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){50000, limit.rlim_max}));
    run_op(test_op("Conv", 8), 1000, NULL);
    ck_assert(!setrlimit(RLIMIT_FSIZE, &limit));
    assert_fails(exectime_trace_close(trace, 0), EXECTIME_ERROR_IO, "trace.json: cannot write");
    events = read_events(path, true);
    ck_assert_uint_gt(count_events(events, "Conv"), 100);
    assert_fails(exectime_trace_open(test_path("no/such.json"), NULL, &trace), EXECTIME_ERROR_IO,
                 "no/such.json");
    assert_fails(exectime_trace_open("/dev/full", NULL, &trace), EXECTIME_ERROR_IO, "No space");
}
END_TEST

START_TEST(a_reader_that_goes_away_does_not_end_the_program)
{
    int ends[2];
    char name[32];
    assert_ok(close_and_read());
    ck_assert(!pipe(ends));
    snprintf(name, sizeof name, "/dev/fd/%d", ends[1]);
    assert_ok(exectime_trace_open(name, NULL, &trace));
    close(ends[0]);
    assert_fails(exectime_trace_close(trace, 0), EXECTIME_ERROR_IO, "Broken pipe");
    trace = NULL;
}
END_TEST

START_TEST(a_forked_child_adds_nothing)
{
    pid_t child = fork();
    if (child == 0) {
        run_op(test_op("Child", 8), 1, NULL);
        _exit(exectime_trace_close(trace, 0) != NULL);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    run_op(test_op("Parent", 8), 1, NULL);
    assert_ok(close_and_read());
    ck_assert_uint_eq(count_events(events, "Child"), 0);
    ck_assert_uint_eq(count_events(events, "Parent"), 1);
}
END_TEST

static void *run_many(void *unused)
{
    run_op(test_op("Conv", 8), 2500, NULL);
    return unused;
}

START_TEST(threads_lose_nothing)
{
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        ck_assert(!pthread_create(&threads[i], NULL, run_many, NULL));
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    assert_ok(close_and_read());
    ck_assert_uint_eq(count_events(events, "Conv"), 10000);
    ck_assert_uint_eq(count_events(events, "thread_name"), 4);
}
END_TEST

START_TEST(commands_share_a_row_unless_they_overlap)
{
    enum { COUNT = 600 };
    static int64_t starts[COUNT], ends[COUNT];
    static xt_row_choice choices[COUNT];
    xt_queue_rows rows = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) {
        starts[i] = (int64_t)(test_random(&seed) % 5000);
        ends[i] = starts[i] + (int64_t)(test_random(&seed) % (_i ? 100000 : 40));
        assert_ok(xt_queue_rows_place(&rows, "queue", starts[i], ends[i], &choices[i]));
        for (size_t j = 0; j < i; j++)
            if (starts[i] < ends[j] && starts[j] < ends[i] && choices[i].id == choices[j].id)
                ck_abort_msg("commands %zu and %zu overlap on one row", j, i);
    }
    /* In order but for swapped pairs, for longer than a row remembers. */
    uint32_t rows_before = rows.rows_made;
    for (int64_t i = 0; i < 10000; i++)
        if (xt_queue_rows_place(&rows, "other", 10 * (i ^ 1), 10 * (i ^ 1) + 10, choices))
            ck_abort();
    ck_assert_uint_eq(rows.rows_made, rows_before + 1);
    xt_queue_rows_clear(&rows);
}
END_TEST

START_TEST(a_queue_in_use_keeps_its_row_among_many_that_come_and_go)
{
    xt_queue_rows rows = {0};
    xt_row_choice choice;
    for (int i = 0; i < 1000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        assert_ok(xt_queue_rows_place(&rows, "main", i, i + 1, &choice));
        ck_assert_uint_eq(choice.id, 0);
        assert_ok(xt_queue_rows_place(&rows, name, i, i + 1, &choice));
    }
    assert_ok(xt_queue_rows_place(&rows, "0", 5000, 5001, &choice));
    ck_assert(choice.is_new);
    xt_queue_rows_clear(&rows);
}
END_TEST

static exectime_run *failed_run;

static void *end_op(void *token)
{
    exectime_observer_op_end(failed_run, token);
    return NULL;
}

static void *end_run(void *run)
{
    exectime_observer_run_end(run);
    return NULL;
}

static void on_another_thread(void *(*call)(void *), void *argument)
{
    pthread_t thread;
    ck_assert(!pthread_create(&thread, NULL, call, argument));
    pthread_join(thread, NULL);
}

START_TEST(an_op_not_ended_on_its_thread_is_reported_once)
{
    bool op_ends_elsewhere = _i & 1, run_ends_elsewhere = _i & 2, thread_goes_on = _i & 4;
    exectime_op op = test_op("Open", 8);
    fake_command kernel = pretend_kernel("stray", 0, 10);
    exectime_token *token;
    exectime_observer_run_begin(observer, &failed_run);
    assert_ok(exectime_observer_op_begin_unprepared(failed_run, device, &op, &token));
    exectime_observer_op_credit(failed_run, token, &kernel);
    if (op_ends_elsewhere)
        on_another_thread(end_op, token);
    if (run_ends_elsewhere)
        on_another_thread(end_run, failed_run);
    else
        end_run(failed_run);
    if (thread_goes_on)
        run_op(test_op("Next", 8), 1, NULL);
    assert_fails(close_and_read(), EXECTIME_ERROR_TIMER, "(1 untrusted, 0 dropped)");
    ck_assert_uint_eq(count_events(events, "Open"), !run_ends_elsewhere || thread_goes_on);
    ck_assert_uint_eq(count_events(events, "Next"), thread_goes_on);
    ck_assert_uint_eq(count_events(events, "stray"), 0);
}
END_TEST

START_TEST(a_second_writer_is_refused_and_spoils_nothing)
{
    run_op(test_op("First", 8), 1, NULL);
    pid_t child = _i ? fork() : 0;
    if (child == 0) {
        exectime_trace *second;
        assert_fails(exectime_trace_open(path, NULL, &second), EXECTIME_ERROR_IO, "another trace");
        if (_i)
            _exit(0);
    }
    int status = 0;
    ck_assert(!_i || (waitpid(child, &status, 0) == child && status == 0));
    assert_ok(close_and_read());
    ck_assert_uint_eq(count_events(events, "First"), 1);
    assert_ok(exectime_trace_open(path, NULL, &trace));
}
END_TEST

START_TEST(what_is_cancelled_is_drawn_as_such_and_is_no_loss)
{
    exectime_op failed = test_op("Failed", 8), open = test_op("Open", 8);
    fake_command kernel = pretend_kernel("bad", 0, 10);
    kernel.fails = true;
    exectime_run *run;
    exectime_token *token;
    exectime_observer_run_begin(observer, &run);
    assert_ok(exectime_observer_op_begin_unprepared(run, device, &failed, &token));
    exectime_observer_op_credit(run, token, &kernel);
    exectime_observer_op_cancel(run, token);
    assert_ok(exectime_observer_op_begin_unprepared(run, device, &open, &token));
    exectime_observer_run_cancel(run);
    assert_ok(close_and_read());
    assert_field("Failed", "/cat", "\"cancelled\"");
    ck_assert_uint_eq(count_events(events, "cancelled run"), 2);
    ck_assert_uint_eq(count_events(events, "run"), 0);
}
END_TEST

START_TEST(a_run_that_never_ended_is_reported)
{
    exectime_run *run;
    exectime_observer_run_begin(observer, &run);
    assert_fails(close_and_read(), EXECTIME_ERROR_TIMER, "never ended");
}
END_TEST

START_TEST(a_negative_timeout_is_refused_and_the_file_still_ends)
{
    run_op(test_op("Conv", 8), 1, NULL);
    assert_fails(exectime_trace_close(trace, -1), EXECTIME_ERROR_ARGUMENT, "negative");
    trace = NULL;
    events = read_events(path, false);
    ck_assert_uint_eq(count_events(events, "Conv"), 1);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("trace", &tests);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, an_op_shows_its_description_and_links_to_its_kernel);
    tcase_add_test(tests, a_transfer_needs_no_timer);
    tcase_add_test(tests, a_run_ends_without_waiting_and_closing_waits);
    tcase_add_test(tests, a_stuck_command_holds_up_no_other);
    tcase_add_test(tests, past_max_pending_commands_are_dropped_and_counted);
    tcase_add_loop_test(tests, an_untrusted_command_is_reported_and_not_drawn, 0, 2);
    tcase_add_test(tests, the_file_opens_when_cut_at_any_page);
    tcase_add_test(tests, a_failed_write_is_reported_and_leaves_whole_events);
    tcase_add_test(tests, a_reader_that_goes_away_does_not_end_the_program);
    tcase_add_test(tests, a_forked_child_adds_nothing);
    tcase_add_test(tests, threads_lose_nothing);
    tcase_add_loop_test(tests, commands_share_a_row_unless_they_overlap, 0, 2);
    tcase_add_test(tests, a_queue_in_use_keeps_its_row_among_many_that_come_and_go);
    tcase_add_loop_test(tests, an_op_not_ended_on_its_thread_is_reported_once, 0, 8);
    tcase_add_test(tests, a_negative_timeout_is_refused_and_the_file_still_ends);
    tcase_add_loop_test(tests, a_second_writer_is_refused_and_spoils_nothing, 0, 2);
    tcase_add_test(tests, what_is_cancelled_is_drawn_as_such_and_is_no_loss);
    tcase_add_test(tests, a_run_that_never_ended_is_reported);
    return suite;
}
