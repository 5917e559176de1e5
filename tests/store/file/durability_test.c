/* Saves that are killed or fail, at every step, in every format. */
#include "tests/store/file/fixture.h"

#include "tests/store/file/faults.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each loop test runs for each format, on a later save, a first one, and one that migrates. */
enum { LATER_SAVE, FIRST_SAVE, MIGRATION, CASE_COUNT = 3 * FORMAT_COUNT };

typedef struct scene {
    const char *path;
    exectime_store *before;
    exectime_store *after;
    int format;
    int kind;
    int good_calls;
} scene;

static void record_old(exectime_store *store)
{
    record(store, "Tanh", 2);
    record(store, "Stale", 1);
}

static void make_change(exectime_store *store)
{
    record(store, "Tanh", 3);
    record(store, "Gemm", 5);
    assert_ok(exectime_store_record_run(store, "net", &(const char *){"cpu"}, 1, 900));
    assert_ok(exectime_store_forget(store, NULL, "Stale", NULL));
}

static scene new_scene(int number)
{
    scene made = {store_path("store", number % FORMAT_COUNT),
                  test_memory_store(),
                  test_memory_store(),
                  number % FORMAT_COUNT,
                  number / FORMAT_COUNT,
                  0};
    if (made.kind == MIGRATION) {
        record_reference(made.before);
        record_reference(made.after);
    }
    if (made.kind == LATER_SAVE) {
        record_old(made.before);
        record_old(made.after);
    }
    make_change(made.after);
    return made;
}

static void free_scene(scene *self)
{
    exectime_store_free(self->before);
    exectime_store_free(self->after);
}

/* Gives a store whose change is yet to be saved. */
static exectime_store *set_up(const scene *self)
{
    unlink(self->path);
    if (self->kind == MIGRATION)
        copy_file(frozen_path(self->format, 1), self->path);
    exectime_store *store = open_store(self->path);
    if (self->kind == LATER_SAVE) {
        record_old(store);
        assert_ok(exectime_store_save(store));
    }
    make_change(store);
    return store;
}

static void assert_file_is(const scene *self, bool changed)
{
    if (!changed && self->kind == FIRST_SAVE && access(self->path, F_OK) != 0)
        return;
    uint64_t unread = folder_checksum();
    assert_file_holds(self->path, changed ? self->after : self->before);
    ck_assert_msg(folder_checksum() == unread, "reading changed a file");
}

static void fail_at_every_step(int number, fault kind)
{
    scene self = new_scene(number);
    int failures = 0;
    for (bool struck = true; struck; self.good_calls++) {
        exectime_store *store = set_up(&self);
        fault_arm(kind, self.good_calls);
        exectime_status *status = exectime_store_save(store);
        struck = fault_disarm();
        assert_file_is(&self, !status);
        if (status) {
            failures++;
            assert_fails(status, EXECTIME_ERROR_IO, self.path);
        }
        if (kind == FAIL_ONCE)
            ck_assert_uint_le(files_in_folder(), 1);
        save_and_free(store);
        assert_file_is(&self, true);
        ck_assert_uint_eq(files_in_folder(), 1);
    }
    ck_assert_int_ge(failures, 3);
    free_scene(&self);
}

START_TEST(one_failed_call_loses_and_doubles_nothing)
{
    fail_at_every_step(_i, FAIL_ONCE);
}

START_TEST(a_full_disk_loses_and_doubles_nothing)
{
    fail_at_every_step(_i, FAIL_FOREVER);
}

static void save_and_die(const void *argument)
{
    const scene *self = argument;
    exectime_store *store = set_up(self);
    fault_arm(DIE, self->good_calls);
    exectime_status *status = exectime_store_save(store);
    fault_disarm();
    assert_ok(status);
    exectime_store_free(store);
}

START_TEST(a_killed_save_is_all_or_nothing)
{
    scene self = new_scene(_i);
    int outcomes[2] = {0};
    for (int status; (status = wait_for_child(start_child(save_and_die, &self))) != 0;
         self.good_calls++) {
        ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        bool changed = count_in_file(self.path, "Gemm") > 0;
        outcomes[changed]++;
        assert_file_is(&self, changed);
        exectime_store *next = open_store(self.path);
        if (!changed)
            make_change(next);
        save_and_free(next);
        assert_file_is(&self, true);
        ck_assert_uint_eq(files_in_folder(), 1);
    }
    ck_assert(outcomes[false] >= 3 && outcomes[true] >= 1);
    free_scene(&self);
}

/* Enough for SQLite to write pages before it commits, and before it writes the header. */
static void die_in_a_large_save(const void *path)
{
    exectime_store *store = open_store(path);
    char variant[900] = {0};
    for (size_t i = 0; i < sizeof variant - 1; i++)
        variant[i] = 'v';
    for (uint64_t size = 1; size < 4000; size++) {
        exectime_op op = test_op("Wide", size);
        op.variant = variant;
        assert_ok(exectime_store_record(store, "cpu", &op, 1));
    }
    fault_arm(DIE, 40);
    exectime_status_free(exectime_store_save(store));
}

START_TEST(a_large_first_save_may_be_killed)
{
    const char *path = store_path("store", _i);
    ck_assert(WIFSIGNALED(wait_for_child(start_child(die_in_a_large_save, path))));
    ck_assert_uint_eq(count_in_file(path, "Wide"), 0);
    exectime_store *store = open_store(path);
    record(store, "Tanh", 1);
    save_and_free(store);
    ck_assert_uint_eq(count_in_file(path, "Tanh"), 1);
}

/* The kernel's own refusal, which cuts a write short. */
static void fail_to_save(exectime_store *store)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
    exectime_status *status = exectime_store_save(store);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(status, EXECTIME_ERROR_IO, "not saved");
}

START_TEST(work_goes_on_between_failed_saves)
{
    scene self = new_scene(_i);
    exectime_store *store = set_up(&self);
    fail_to_save(store);
    record(store, "Tanh", 4);
    assert_ok(exectime_store_forget(store, NULL, "Gemm", NULL));
    record(store, "Gemm", 1);
    fail_to_save(store);
    assert_file_is(&self, false);
    record(store, "Stale", 6);
    assert_ok(exectime_store_save(store));
    assert_file_holds(self.path, store);
    ck_assert_uint_eq(count_in_file(self.path, "Gemm"), 1);
    exectime_store_free(store);
    free_scene(&self);
}

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("store-durability", &tests);
    tcase_add_loop_test(tests, one_failed_call_loses_and_doubles_nothing, 0, CASE_COUNT);
    tcase_add_loop_test(tests, a_full_disk_loses_and_doubles_nothing, 0, CASE_COUNT);
    tcase_add_loop_test(tests, a_killed_save_is_all_or_nothing, 0, CASE_COUNT);
    tcase_add_loop_test(tests, a_large_first_save_may_be_killed, 0, FORMAT_COUNT);
    tcase_add_loop_test(tests, work_goes_on_between_failed_saves, 0, CASE_COUNT);
    return suite;
}
