/* What every format of store must do, with one writer at a time. */
#include "tests/store/file/fixture.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/path.h"
#include "libprofiler/model/names.h"

#include <exectime/import.h>

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

START_TEST(opens_again_with_nothing_changed)
{
    const char *path = store_path("store", _i);
    exectime_store *store = open_store(path);
    record_reference(store);
    ck_assert_uint_eq(files_in_folder(), 0);
    assert_ok(exectime_store_save(store));
    assert_file_holds(path, store);
    ck_assert_uint_eq(files_in_folder(), 1);
    exectime_store_free(store);
}

START_TEST(version_1_is_read_and_added_to)
{
    exectime_store *expected = test_memory_store();
    record_reference(expected);
    assert_file_holds(frozen_path(_i, 1), expected);
    /* Under the other format's name, since content decides. */
    const char *path = store_path("copy", !_i);
    copy_file(frozen_path(_i, 1), path);
    exectime_store *store = open_store(path);
    record_reference(store);
    save_and_free(store);
    record_reference(expected);
    assert_file_holds(path, expected);
    exectime_store_free(expected);
}

START_TEST(version_2_is_read_and_added_to)
{
    exectime_store *expected = test_memory_store();
    const char *first_version = frozen_path(_i, 1);
    assert_ok(exectime_store_import(expected, &first_version, 1, NULL));
    record_reference_2(expected);
    assert_file_holds_exactly(frozen_path(_i, 2), expected);
    const char *path = store_path("copy", _i);
    for (int version = 2; version >= 1; version--) {
        copy_file(frozen_path(_i, version), path);
        for (int saves = version - 1; saves < 2; saves++) {
            exectime_store *store = open_store(path);
            record_reference_2(store);
            save_and_free(store);
        }
        if (version == 2)
            record_reference_2(expected);
        assert_file_holds_exactly(path, expected);
    }
    exectime_store_free(expected);
}

START_TEST(version_3_is_read_and_is_what_version_2_becomes)
{
    exectime_store *expected = test_memory_store();
    const char *second_version = frozen_path(_i, 2);
    assert_ok(exectime_store_import(expected, &second_version, 1, NULL));
    record_reference_3(expected);
    const char *path = store_path("copy", _i);
    copy_file(frozen_path(_i, 2), path);
    exectime_store *store = open_store(path);
    record_reference_3(store);
    save_and_free(store);
    assert_file_holds_exactly(path, expected);
    assert_file_holds_exactly(frozen_path(_i, 3), expected);
    exectime_store_free(expected);
}

/* Checksums are part of the format too. The database was made by importing the JSON store, and that
 * had imported this file of onert's and then forgotten its backend. */
START_TEST(version_1_knows_its_sources)
{
    const char *path = store_path("copy", _i);
    const char *sources[] = {frozen_path(JSON, 1), test_write_file("exec_time.json", ONERT_TEXT)};
    copy_file(frozen_path(_i, 1), path);
    for (int migrated = 0; migrated < 2; migrated++) {
        exectime_store *store = open_store(path);
        assert_ok(exectime_store_import(store, sources, XT_LENGTH(sources), NULL));
        assert_file_holds(frozen_path(_i, 1), store);
        exectime_store_free(store);
    }
}

START_TEST(random_stores_survive_several_saves)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        const char *path = store_path("store", _i);
        exectime_store *store = open_store(path);
        for (uint64_t save = 0; save < 3; save++) {
            record_random(store, seed * 3 + save);
            assert_ok(exectime_store_save(store));
        }
        assert_file_holds_exactly(path, store);
        exectime_store_free(store);
        unlink(path);
    }
}

START_TEST(the_order_of_merges_does_not_matter)
{
    const char *parts[] = {store_path("a", SQLITE), store_path("b", JSON), store_path("c", SQLITE),
                           store_path("d", JSON)};
    exectime_store *expected = test_memory_store();
    for (size_t i = 0; i < XT_LENGTH(parts); i++) {
        exectime_store *part = open_store(parts[i]);
        record_random(part, i);
        record_random(expected, i);
        save_and_free(part);
    }
    const char *path = store_path("merged", _i);
    for (uint64_t seed = 1, round = 0; round < 6; round++) {
        for (size_t i = 1; i < XT_LENGTH(parts); i++) {
            const char **other = &parts[test_random(&seed) % (i + 1)];
            const char *swapped = *other;
            *other = parts[i];
            parts[i] = swapped;
        }
        size_t first = test_random(&seed) % XT_LENGTH(parts);
        exectime_store *merged = open_store(path);
        assert_ok(exectime_store_import(merged, parts, first, NULL));
        assert_ok(exectime_store_import(merged, parts + first, XT_LENGTH(parts) - first, NULL));
        assert_same_entries(merged, expected);
        save_and_free(merged);
        assert_file_holds_exactly(path, expected);
        unlink(path);
    }
    exectime_store_free(expected);
}

START_TEST(the_largest_entry_fits)
{
    char name[XT_MAX_NAME_BYTES + 1] = {0};
    memset(name, '\x01', XT_MAX_NAME_BYTES);
    static exectime_tensor inputs[XT_MAX_SHAPE_BYTES / 8 - 200];
    for (size_t i = 0; i < XT_LENGTH(inputs); i++)
        inputs[i].type = "float";
    exectime_op op = test_op(name, 1);
    op.variant = name;
    const char *path = store_path("store", _i);
    exectime_store *store = open_store(path);
    for (int64_t ns = 0; ns < INT64_MAX - ns / 128 - 1; ns += ns / 128 + 1)
        assert_ok(exectime_store_record(store, name, &op, ns));
    op.inputs = inputs;
    op.input_count = XT_LENGTH(inputs);
    assert_ok(exectime_store_record(store, name, &op, 1));
    assert_ok(exectime_store_save(store));
    assert_file_holds(path, store);
    exectime_store_free(store);
}

START_TEST(a_save_adds_only_what_is_new)
{
    const char *path = store_path("store", _i);
    exectime_store *store = open_store(path);
    record(store, "Relu", 2);
    assert_ok(exectime_store_save(store));
    uint64_t saved = folder_checksum();
    assert_ok(exectime_store_save(store));
    ck_assert_uint_eq(folder_checksum(), saved);
    record(store, "Relu", 3);
    save_and_free(store);
    ck_assert_uint_eq(count_in_file(path, "Relu"), 5);
}

START_TEST(forgotten_entries_stay_gone)
{
    const char *path = store_path("store", _i);
    exectime_store *writer = open_store(path);
    exectime_op loop = test_op("Loop", 0);
    record(writer, "Relu", 2);
    record(writer, "Conv", 2);
    assert_ok(exectime_store_mark_unsupported(writer, "cpu", &loop));
    assert_ok(exectime_store_save(writer));

    exectime_store *cleaner = open_store(path);
    size_t forgotten;
    assert_fails(exectime_store_forget(cleaner, NULL, NULL, NULL), EXECTIME_ERROR_ARGUMENT,
                 "which");
    record(cleaner, "Relu", 7);
    assert_ok(exectime_store_forget(cleaner, "cpu", "Relu", &forgotten));
    ck_assert_uint_eq(forgotten, 1);
    assert_ok(exectime_store_forget(cleaner, NULL, "Loop", NULL));
    record(cleaner, "Relu", 1);
    assert_ok(exectime_store_save(cleaner));
    assert_file_holds(path, cleaner);

    record(writer, "Relu", 10);
    save_and_free(writer);
    save_and_free(cleaner);
    exectime_store *after = open_read_only(path);
    ck_assert_uint_eq(test_entry(after, "Relu").count, 11);
    ck_assert_uint_eq(test_entry(after, "Conv").count, 2);
    ck_assert(!test_entry(after, "Loop").unsupported);
    exectime_store_free(after);
}

START_TEST(a_bad_file_that_turns_up_later_is_not_overwritten)
{
    const char *path = store_path("store", _i);
    exectime_store *store = open_store(path);
    record(store, "Relu", 2);
    const char *others[] = {"my notes\n", "{", "[]", "{\"cpu\": {}}", "{\"format\": \"other\"}"};
    for (size_t i = 0; i < XT_LENGTH(others); i++) {
        test_write_file(xt_path_name(path), others[i]);
        uint64_t before = folder_checksum();
        assert_fails(exectime_store_save(store), EXECTIME_ERROR_FORMAT, "not a store");
        ck_assert_uint_eq(folder_checksum(), before);
    }
    copy_file(frozen_path(_i, 1), path);
    ck_assert_int_eq(truncate(path, 300), 0);
    uint64_t before = folder_checksum();
    assert_fails(exectime_store_save(store), EXECTIME_ERROR_FORMAT, "damaged");
    ck_assert_uint_eq(folder_checksum(), before);
    test_write_file(xt_path_name(path), "{\"format\": \"exectime\", \"version\": 4}");
    assert_fails(exectime_store_save(store), EXECTIME_ERROR_VERSION, "newer");
    unlink(path);
    save_and_free(store);
    ck_assert_uint_eq(count_in_file(path, "Relu"), 2);
}

START_TEST(an_empty_file_is_a_new_store)
{
    const char *path = test_write_file(xt_path_name(store_path("store", _i)), "");
    ck_assert_uint_eq(count_in_file(path, "Relu"), 0);
    exectime_store *store = open_store(path);
    record(store, "Relu", 1);
    save_and_free(store);
    ck_assert_uint_eq(count_in_file(path, "Relu"), 1);
}

START_TEST(what_cannot_be_saved_fails_early)
{
    exectime_store *store;
    exectime_store_options reading = {.struct_size = sizeof reading, .read_only = true};
    assert_fails(exectime_store_open(store_path("absent/store", _i), NULL, &store),
                 EXECTIME_ERROR_IO, "folder");
    ck_assert_ptr_null(store);
    assert_fails(exectime_store_open(store_path("absent", _i), &reading, &store), EXECTIME_ERROR_IO,
                 "absent");
    assert_fails(exectime_store_open(test_path(""), NULL, &store), EXECTIME_ERROR_IO, "directory");
    assert_fails(exectime_store_open("", NULL, &store), EXECTIME_ERROR_ARGUMENT, "empty");
    ck_assert_uint_eq(files_in_folder(), 0);
    const char *link = store_path("link", _i);
    ck_assert_int_eq(symlink("absent/store", link), 0);
    assert_fails(exectime_store_open(link, NULL, &store), EXECTIME_ERROR_IO, "folder");
    store = open_read_only(frozen_path(_i, 1));
    record(store, "Tanh", 1);
    assert_fails(exectime_store_save(store), EXECTIME_ERROR_UNSUPPORTED, "read-only");
    exectime_store_free(store);
}

START_TEST(links_and_permissions_are_kept)
{
    const char *target = store_path("target", _i);
    const char *link = store_path("link", _i);
    ck_assert_int_eq(symlink(xt_path_name(target), link), 0);
    exectime_store *store = open_store(link);
    assert_ok(exectime_store_save(store));
    ck_assert_int_eq(chmod(target, 0660), 0);
    uid_t owner = geteuid() ? geteuid() : 1234;
    ck_assert_int_eq(chown(target, owner, (gid_t)-1), 0);
    record(store, "Relu", 1);
    save_and_free(store);
    struct stat about;
    ck_assert(lstat(link, &about) == 0 && S_ISLNK(about.st_mode));
    ck_assert(stat(target, &about) == 0 && about.st_uid == owner);
    ck_assert_uint_eq(about.st_mode & 0777, 0660);
    ck_assert_uint_eq(count_in_file(target, "Relu"), 1);
    ck_assert_uint_eq(files_in_folder(), 2);
}

static void use_without_write_access(const void *path)
{
    /* Root may write anywhere. */
    if (!geteuid())
        ck_assert_int_eq(setuid(65534), 0);
    exectime_store *store = open_store(path);
    ck_assert_uint_eq(test_entry(store, "Conv").count, 7);
    assert_ok(exectime_store_save(store));
    assert_ok(exectime_store_forget(store, NULL, "Conv", NULL));
    assert_fails(exectime_store_save(store), EXECTIME_ERROR_IO, "Permission denied");
    exectime_store_free(store);
}

START_TEST(a_read_only_folder_can_be_read)
{
    const char *path = store_path("store", _i);
    copy_file(frozen_path(_i, 1), path);
    ck_assert(chmod(path, 0666) == 0 && chmod(test_path(".."), 0711) == 0);
    ck_assert_int_eq(chmod(test_path(""), 0555), 0);
    int status = wait_for_child(start_child(use_without_write_access, path));
    ck_assert_int_eq(chmod(test_path(""), 0700), 0);
    ck_assert_int_eq(status, 0);
}

START_TEST(a_path_is_only_a_path)
{
    const char *names[] = {":memory:", "file:a.db?mode=memory", "file:b%20.json", "-", "c .json"};
    ck_assert_int_eq(chdir(test_path("")), 0);
    exectime_store *stores[XT_LENGTH(names)];
    for (size_t i = 0; i < XT_LENGTH(names); i++)
        stores[i] = open_store(names[i]);
    ck_assert_int_eq(chdir("/"), 0);
    for (size_t i = 0; i < XT_LENGTH(names); i++) {
        record(stores[i], "Relu", 1);
        save_and_free(stores[i]);
    }
    ck_assert_int_eq(chdir(test_path("")), 0);
    for (size_t i = 0; i < XT_LENGTH(names); i++)
        ck_assert_uint_eq(count_in_file(names[i], "Relu"), 1);
    ck_assert_uint_eq(files_in_folder(), XT_LENGTH(names));
}

START_TEST(only_sqlite_minds_a_long_path)
{
    char folder[201] = {0};
    memset(folder, 'f', sizeof folder - 1);
    ck_assert_int_eq(chdir(test_path("")), 0);
    for (int depth = 0; depth < 3; depth++)
        ck_assert(mkdir(folder, 0700) == 0 && chdir(folder) == 0);
    exectime_store *store;
    assert_fails(exectime_store_open("store.db", NULL, &store), EXECTIME_ERROR_LIMIT, "path");
    for (int saves = 0; saves < 2; saves++) {
        store = open_store("store.json");
        record(store, "Relu", 1);
        save_and_free(store);
    }
    ck_assert_uint_eq(count_in_file("store.json", "Relu"), 2);
}

START_TEST(a_store_in_memory_imports_each_source_once)
{
    const char *path = frozen_path(_i, 1);
    exectime_store *store = test_memory_store();
    assert_ok(exectime_store_import(store, &path, 1, NULL));
    assert_ok(exectime_store_import(store, &path, 1, NULL));
    const char *one_is_bad[] = {test_write_file("onert", "{\"b\": {\"op\": {\"0\": [[1, 1]]}}}"),
                                test_write_file("notes", "notes")};
    assert_fails(exectime_store_import(store, one_is_bad, 2, NULL), EXECTIME_ERROR_UNSUPPORTED,
                 "notes");
    assert_file_holds(path, store);
    exectime_store_free(store);
}

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("store-formats", &tests);
    const TTest *for_each_format[] = {
        opens_again_with_nothing_changed,
        version_1_is_read_and_added_to,
        version_1_knows_its_sources,
        version_2_is_read_and_added_to,
        version_3_is_read_and_is_what_version_2_becomes,
        random_stores_survive_several_saves,
        the_order_of_merges_does_not_matter,
        the_largest_entry_fits,
        a_save_adds_only_what_is_new,
        forgotten_entries_stay_gone,
        a_bad_file_that_turns_up_later_is_not_overwritten,
        an_empty_file_is_a_new_store,
        what_cannot_be_saved_fails_early,
        links_and_permissions_are_kept,
        a_read_only_folder_can_be_read,
        a_store_in_memory_imports_each_source_once,
    };
    for (size_t i = 0; i < XT_LENGTH(for_each_format); i++)
        tcase_add_loop_test(tests, for_each_format[i], 0, FORMAT_COUNT);
    tcase_add_test(tests, a_path_is_only_a_path);
    tcase_add_test(tests, only_sqlite_minds_a_long_path);
    return suite;
}
