/* Children forked while other threads are inside every kind of observer. */
#include "libprofiler/base/clock.h"
#include "tests/observer/fixture.h"

#include <exectime/trace.h>

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* A sanitizer's own allocator may be locked at a fork, so under one the other threads are idle. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
enum { THREADS = 0, FORKS = 3 };
#else
enum { THREADS = 3, FORKS = 100 };
#endif

static fixture f;
static exectime_backend *cpu;
static atomic_bool is_over;

static bool infer(const char *name, uint64_t size)
{
    exectime_op op = test_op(name, size);
    exectime_site *site;
    exectime_token *token;
    if (exectime_observer_prepare(f.observer, f.backend, &op, &site))
        return false;
    exectime_run *run = fixture_run(&f);
    exectime_observer_op_end(run, fixture_begin(run, site));
    bool began = !exectime_observer_op_begin_unprepared(run, cpu, &op, &token);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    exectime_observer_release(f.observer, site);
    return began && !exectime_profiler_flush(f.profiler, XT_SECOND) &&
           !exectime_store_register_device(f.store, "npu", "fake");
}

static void *serve(void *unused)
{
    for (uint64_t i = 0; !is_over; i++)
        if (!infer("Parent", i % 50))
            abort();
    return unused;
}

static void *infer_as_child(void *succeeded)
{
    *(bool *)succeeded = infer("Child", 1);
    return NULL;
}

/* Its new thread gets the id of one of those that are gone. */
static int live_as_child(exectime_trace *trace)
{
    signal(SIGALRM, SIG_DFL);
    alarm(10);
    uint64_t before = fixture_counts(&f).recorded;
    bool succeeded = false;
    pthread_t thread;
    if (pthread_create(&thread, NULL, infer_as_child, &succeeded) || pthread_join(thread, NULL))
        return 1;
    succeeded &= infer("Child", 1) && fixture_counts(&f).recorded == before + 4;
    exectime_observer_free(f.observer);
    succeeded &= !exectime_trace_close(trace, 0);
    exectime_profiler_free(f.profiler);
    exectime_store_free(f.store);
    return !succeeded;
}

START_TEST(a_child_never_hangs_on_a_lock_of_a_thread_that_is_gone)
{
    fixture_open(&f, false, NO_OPTIONS);
    assert_ok(exectime_cpu_backend_new(NULL, &cpu));
    exectime_trace *trace = NULL;
    if (_i)
        assert_ok(exectime_trace_open("/dev/null", NULL, &trace));
    exectime_observer *members[] = {exectime_trace_observer(trace), f.observer};
    assert_ok(exectime_observer_group_new(members, 2, &f.observer));
    pthread_t threads[THREADS + 1];
    for (int i = 0; i < THREADS; i++)
        ck_assert(!pthread_create(&threads[i], NULL, serve, NULL));
    for (int i = 0; i < FORKS; i++) {
        xt_sleep_ns(200 * XT_MICROSECOND);
        pid_t child = fork();
        if (child == 0)
            _exit(live_as_child(trace));
        int status;
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert_int_eq(status, 0);
    }
    is_over = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    exectime_observer_free(f.observer);
    assert_ok(exectime_trace_close(trace, XT_SECOND));
    exectime_backend_free(cpu);
    fixture_close(&f);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("profiler-fork", &tests);
    tcase_add_loop_test(tests, a_child_never_hangs_on_a_lock_of_a_thread_that_is_gone, 0, 2);
    return suite;
}
