#include "tests/backends/timer_conformance.h"

#include "libprofiler/base/clock.h"

#include <exectime/profiler.h>

#include <pthread.h>

#define PATIENCE_NS (60 * XT_SECOND)

static const timer_subject *subject;
static exectime_backend *backend;
static exectime_store *store;
static exectime_profiler *profiler;

static void open_subject(void)
{
    backend = subject->open();
    store = test_memory_store();
    assert_ok(exectime_profiler_new(store, NULL, &profiler));
    subject->work(0);
}

static void close_subject(void)
{
    exectime_profiler_free(profiler);
    exectime_store_free(store);
    exectime_backend_free(backend);
    if (subject->close)
        subject->close();
}

/* What an op's work took by its witness, and the wall time around the op: a right reading lies
 * between the two, however busy the machine is. */
typedef struct bounds {
    int64_t work_ns;
    int64_t wall_ns;
} bounds;

static void assert_within(int64_t reading_ns, bounds expected)
{
    ck_assert_int_gt(expected.work_ns, 0);
    ck_assert_int_ge(reading_ns, expected.work_ns - expected.work_ns / 50);
    ck_assert_int_le(reading_ns, expected.wall_ns + expected.wall_ns / 50);
}

static exectime_token *begin(exectime_run *run, const char *name)
{
    exectime_op op = test_op(name, 1);
    exectime_token *token;
    assert_ok(exectime_observer_op_begin_unprepared(run, backend, &op, &token));
    return token;
}

static bounds time_work(exectime_run *run, const char *name, int thread)
{
    int64_t began_ns = xt_now_ns();
    exectime_token *token = begin(run, name);
    int64_t work_ns = subject->work(thread);
    exectime_observer_op_end(run, token);
    return (bounds){work_ns, xt_now_ns() - began_ns};
}

static exectime_run *begin_run(void)
{
    exectime_run *run;
    exectime_observer_run_begin(exectime_profiler_observer(profiler), &run);
    return run;
}

static void finish(exectime_run *run)
{
    exectime_observer_run_end(run);
    assert_ok(exectime_profiler_flush(profiler, PATIENCE_NS));
}

START_TEST(a_known_wait_reads_as_that_long)
{
    open_subject();
    exectime_run *run = begin_run();
    bounds expected = time_work(run, "wait", 0);
    subject->work(0); /* after the end, so it must not count */
    finish(run);
    exectime_entry entry = test_entry(store, "wait");
    ck_assert_uint_eq(entry.count, 1);
    assert_within(entry.total_ns, expected);
    assert_within(entry.host_ns, expected);
    ck_assert_int_eq(entry.self_ns, entry.total_ns);
    close_subject();
}
END_TEST

START_TEST(a_timer_used_again_starts_from_zero)
{
    open_subject();
    const char *names[] = {"first", "second", "third"};
    for (int i = 0; i < 3; i++) {
        exectime_run *run = begin_run();
        bounds expected = time_work(run, names[i], 0);
        finish(run);
        assert_within(test_entry(store, names[i]).total_ns, expected);
    }
    close_subject();
}
END_TEST

START_TEST(a_parent_includes_its_children_and_its_self_time_does_not)
{
    open_subject();
    exectime_run *run = begin_run();
    int64_t began_ns = xt_now_ns();
    exectime_token *outer = begin(run, "outer");
    int64_t own_ns = subject->work(0);
    exectime_token *middle = begin(run, "middle");
    bounds inner = time_work(run, "inner", 0);
    exectime_observer_op_end(run, middle);
    exectime_observer_op_end(run, outer);
    int64_t wall_ns = xt_now_ns() - began_ns;
    finish(run);

    exectime_entry parent = test_entry(store, "outer");
    assert_within(test_entry(store, "inner").total_ns, inner);
    assert_within(parent.total_ns, (bounds){own_ns + inner.work_ns, wall_ns});
    assert_within(parent.self_ns, (bounds){own_ns, wall_ns - inner.work_ns});
    ck_assert_int_eq(parent.self_ns + test_entry(store, "middle").self_ns +
                         test_entry(store, "inner").self_ns,
                     parent.total_ns);
    close_subject();
}
END_TEST

typedef struct worker {
    pthread_t thread;
    exectime_run *run;
    int number;
    char name[2];
    bounds expected;
} worker;

static void *work_in_thread(void *user)
{
    worker *self = user;
    self->expected = time_work(self->run, self->name, self->number);
    return NULL;
}

START_TEST(threads_of_one_run_each_read_their_own_work)
{
    open_subject();
    exectime_run *run = begin_run();
    worker workers[TIMER_CONFORMANCE_THREADS];
    for (int i = 0; i < TIMER_CONFORMANCE_THREADS; i++) {
        workers[i] = (worker){.run = run, .number = i, .name = {(char)('a' + i)}};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work_in_thread, &workers[i]), 0);
    }
    for (int i = 0; i < TIMER_CONFORMANCE_THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    finish(run);
    for (int i = 0; i < TIMER_CONFORMANCE_THREADS; i++) {
        exectime_entry entry = test_entry(store, workers[i].name);
        assert_within(entry.total_ns, workers[i].expected);
        ck_assert_int_eq(entry.self_ns, entry.total_ns);
    }
    close_subject();
}
END_TEST

void add_timer_conformance(TCase *tests, const timer_subject *tested)
{
    subject = tested;
    tcase_add_test(tests, a_known_wait_reads_as_that_long);
    tcase_add_test(tests, a_timer_used_again_starts_from_zero);
    tcase_add_test(tests, a_parent_includes_its_children_and_its_self_time_does_not);
    tcase_add_test(tests, threads_of_one_run_each_read_their_own_work);
}
