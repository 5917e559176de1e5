/* Many threads and processes on one file, in every format. */
#include "tests/store/file/fixture.h"

#include "libprofiler/base/clock.h"
#include "store/file/json/json_store.h"
#include "store/file/sqlite/sqlite_store.h"

#include <exectime/import.h>
#include <exectime/profiler.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { PROCESSES = 4, THREADS = 4, SAVES = 8 };

typedef struct job {
    const char *path;
    const char *input;
    exectime_store *shared;
    int start[2]; /* a pipe that is closed when all children exist */
} job;

static void wait_for_start(const job *self)
{
    char byte;
    close(self->start[1]);
    ck_assert_int_eq(read(self->start[0], &byte, 1), 0);
}

static void run_children(void (*work)(const void *), job *self)
{
    pid_t children[PROCESSES];
    ck_assert_int_eq(pipe(self->start), 0);
    for (int i = 0; i < PROCESSES; i++)
        children[i] = start_child(work, self);
    close(self->start[0]);
    close(self->start[1]);
    for (int i = 0; i < PROCESSES; i++)
        ck_assert_int_eq(wait_for_child(children[i]), 0);
}

/* Opening and closing a file while another thread saves must not drop that thread's locks. */
static void *save_often(void *argument)
{
    const job *self = argument;
    for (int i = 0; i < SAVES; i++) {
        exectime_store *own = i % 2 ? open_store(self->path) : NULL;
        exectime_store *store = own ? own : self->shared;
        record(store, "Relu", 1);
        record(store, "Conv", 2);
        assert_ok(exectime_store_save(store));
        exectime_store_free(own);
    }
    return NULL;
}

static void save_from_threads(const void *argument)
{
    job self = *(const job *)argument;
    wait_for_start(&self);
    self.shared = open_store(self.path);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, save_often, &self), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    exectime_store_free(self.shared);
}

START_TEST(every_sample_is_there_once)
{
    job self = {.path = store_path("store", _i)};
    run_children(save_from_threads, &self);
    ck_assert_int_eq((int)count_in_file(self.path, "Relu"), PROCESSES * THREADS * SAVES);
    ck_assert_int_eq((int)count_in_file(self.path, "Conv"), PROCESSES * THREADS * SAVES * 2);
    ck_assert_uint_eq(files_in_folder(), 1);
}

static void import_when_all_have_opened(const void *argument)
{
    const job *self = argument;
    wait_for_start(self);
    assert_ok(exectime_store_import(self->shared, &self->input, 1, NULL));
}

START_TEST(racing_imports_add_a_file_once)
{
    job self = {.path = store_path("store", _i), .input = test_write_file("onert", ONERT_TEXT)};
    self.shared = open_store(self.path);
    run_children(import_when_all_have_opened, &self);
    ck_assert_uint_eq(count_in_file(self.path, "Relu"), 1);
    exectime_store_free(self.shared);
}

typedef struct executor {
    exectime_store *store;
    exectime_observer *observer;
    exectime_site *site;
} executor;

static void run_once(const executor *self)
{
    exectime_run *run;
    exectime_token *token;
    exectime_observer_run_begin(self->observer, &run);
    exectime_observer_op_begin(run, self->site, &token);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
}

static void work_in_child(const void *argument)
{
    const executor *self = argument;
    run_once(self);
    record(self->store, "Relu", 10);
    assert_ok(exectime_store_save(self->store));
}

START_TEST(a_forked_child_saves_only_its_own_samples)
{
    const char *path = store_path("store", _i);
    executor self = {.store = open_store(path)};
    exectime_backend *cpu;
    exectime_profiler *profiler;
    exectime_op op = test_op("Observed", 8);
    assert_ok(exectime_cpu_backend_new("host", &cpu));
    assert_ok(exectime_profiler_new(self.store, NULL, &profiler));
    self.observer = exectime_profiler_observer(profiler);
    assert_ok(exectime_observer_prepare(self.observer, cpu, &op, &self.site));
    record(self.store, "Relu", 3);
    run_once(&self);
    run_once(&self);
    ck_assert_int_eq(wait_for_child(start_child(work_in_child, &self)), 0);
    ck_assert_uint_eq(count_in_file(path, "Relu"), 10);
    ck_assert_uint_eq(count_in_file(path, "Observed"), 1);
    exectime_profiler_free(profiler);
    exectime_backend_free(cpu);
    save_and_free(self.store);
    ck_assert_uint_eq(count_in_file(path, "Relu"), 13);
    ck_assert_uint_eq(count_in_file(path, "Observed"), 3);
}

static void *save(void *store)
{
    return exectime_store_save(store);
}

START_TEST(a_save_waits_for_the_lock_and_recording_does_not)
{
    const char *path = store_path("store", _i);
    exectime_store_options options = {.struct_size = sizeof options,
                                      .lock_timeout_ns = 20 * XT_MILLISECOND};
    exectime_store *hasty;
    assert_ok(exectime_store_open(path, &options, &hasty));
    exectime_store *patient = open_store(path);
    record(hasty, "Relu", 1);
    record(patient, "Relu", 2);

    const xt_format *format = _i == JSON ? &xt_json_format : &xt_sqlite_format;
    void *other_writer;
    assert_ok(format->begin(path, 0, &other_writer));
    pthread_t saver;
    ck_assert_int_eq(pthread_create(&saver, NULL, save, patient), 0);
    assert_fails(exectime_store_save(hasty), EXECTIME_ERROR_IO, "locked");
    record(patient, "Relu", 4);
    format->end(other_writer);

    void *status;
    pthread_join(saver, &status);
    assert_ok(status);
    save_and_free(patient);
    save_and_free(hasty);
    ck_assert_uint_eq(count_in_file(path, "Relu"), 7);
}

static atomic_bool stop_working;

static void *keep_saving(void *store)
{
    /* Check's assertions take a lock of their own, which a child must not inherit. */
    for (; !stop_working; xt_sleep_ns(XT_MILLISECOND))
        exectime_status_free(exectime_store_save(store));
    return NULL;
}

static void save_one(const void *store)
{
    record((exectime_store *)store, "Relu", 1);
    assert_ok(exectime_store_save((exectime_store *)store));
}

static void *keep_adding(void *store)
{
    exectime_op op = test_op("Busy", 64);
    while (!stop_working)
        exectime_status_free(exectime_store_record(store, "cpu", &op, 5));
    return NULL;
}

START_TEST(a_child_forked_amid_other_threads_can_save)
{
    enum { FORKS = 12 };
    const char *path = store_path("store", _i);
    exectime_store *store = open_store(path);
    pthread_t threads[2];
    ck_assert_int_eq(pthread_create(&threads[0], NULL, keep_saving, store), 0);
    ck_assert_int_eq(pthread_create(&threads[1], NULL, keep_adding, store), 0);
    for (int i = 0; i < FORKS; i++)
        ck_assert_int_eq(wait_for_child(start_child(save_one, store)), 0);
    stop_working = true;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    assert_ok(exectime_store_save(store));
    ck_assert_uint_eq(count_in_file(path, "Relu"), FORKS);
    ck_assert_uint_eq(count_in_file(path, "Busy"), test_entry(store, "Busy").count);
    exectime_store_free(store);
}

static void do_nothing(const void *unused)
{
    (void)unused;
}

START_TEST(a_waiting_save_holds_up_no_fork_and_survives_being_cancelled)
{
    const char *path = store_path("store", _i);
    exectime_store *store = open_store(path);
    record(store, "Relu", 2);
    const xt_format *format = _i == JSON ? &xt_json_format : &xt_sqlite_format;
    void *other_writer;
    assert_ok(format->begin(path, 0, &other_writer));
    pthread_t saver;
    ck_assert_int_eq(pthread_create(&saver, NULL, save, store), 0);
    xt_sleep_ns(50 * XT_MILLISECOND);
    ck_assert_int_eq(wait_for_child(start_child(do_nothing, NULL)), 0);
    ck_assert_int_eq(pthread_cancel(saver), 0);
    xt_sleep_ns(50 * XT_MILLISECOND);
    format->end(other_writer);
    pthread_join(saver, NULL);
    record(store, "Relu", 1);
    save_and_free(store);
    ck_assert_uint_eq(count_in_file(path, "Relu"), 3);
}

static exectime_store *to_save_at_exit;

__attribute__((destructor)) static void save_at_exit(void)
{
    if (to_save_at_exit)
        _exit(exectime_store_save(to_save_at_exit) != NULL);
}

static void record_and_exit(const void *path)
{
    to_save_at_exit = open_store(path);
    ck_assert_ptr_null(exectime_store_save(to_save_at_exit));
    record(to_save_at_exit, "Relu", 1);
    exit(2);
}

START_TEST(a_programs_destructor_can_save)
{
    const char *path = store_path("store", _i);
    ck_assert_int_eq(wait_for_child(start_child(record_and_exit, path)), 0);
    ck_assert_uint_eq(count_in_file(path, "Relu"), 1);
}

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("store-writers", &tests);
    tcase_add_loop_test(tests, every_sample_is_there_once, 0, FORMAT_COUNT);
    tcase_add_loop_test(tests, a_programs_destructor_can_save, 0, FORMAT_COUNT);
    tcase_add_loop_test(tests, racing_imports_add_a_file_once, 0, FORMAT_COUNT);
    tcase_add_loop_test(tests, a_forked_child_saves_only_its_own_samples, 0, FORMAT_COUNT);
    tcase_add_loop_test(tests, a_save_waits_for_the_lock_and_recording_does_not, 0, FORMAT_COUNT);
    /* AddressSanitizer's allocator is not fork-safe: a child can inherit its lock held. */
#ifdef __SANITIZE_ADDRESS__
    const int formats_to_fork = 0;
#else
    const int formats_to_fork = FORMAT_COUNT;
#endif
    tcase_add_loop_test(tests, a_child_forked_amid_other_threads_can_save, 0, formats_to_fork);
    tcase_add_loop_test(tests, a_waiting_save_holds_up_no_fork_and_survives_being_cancelled, 0,
                        FORMAT_COUNT);
    return suite;
}
