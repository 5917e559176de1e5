#include "libprofiler/base/array.h"
#include "libprofiler/base/escape.h"
#include "libprofiler/base/text_table.h"
#include "libprofiler/base/units.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

START_TEST(durations_have_three_digits)
{
    static const struct {
        int64_t ns;
        const char *text;
    } cases[] = {{0, "0 ns"},
                 {999, "999 ns"},
                 {1000, "1.00 µs"},
                 {1055, "1.06 µs"},
                 {9995, "10.0 µs"},
                 {99950, "100 µs"},
                 {999499, "999 µs"},
                 {999500, "1.00 ms"},
                 {-12000000, "-12.0 ms"},
                 {INT64_MAX, "9223372037 s"},
                 {INT64_MIN, "-9223372037 s"}};
    for (size_t i = 0; i < XT_LENGTH(cases); i++) {
        xt_short_text shown = xt_duration_text(cases[i].ns);
        ck_assert_str_eq(shown.text, cases[i].text);
    }
}
END_TEST

START_TEST(sizes_are_binary)
{
    static const struct {
        uint64_t bytes;
        const char *text;
    } cases[] = {
        {1023, "1023 B"}, {1536, "1.50 KiB"}, {1048575, "1.00 MiB"}, {UINT64_MAX, "16.0 EiB"}};
    for (size_t i = 0; i < XT_LENGTH(cases); i++) {
        xt_short_text shown = xt_size_text(cases[i].bytes);
        ck_assert_str_eq(shown.text, cases[i].text);
    }
}
END_TEST

START_TEST(a_small_share_is_not_shown_as_none)
{
    static const struct {
        double part;
        double whole;
        const char *text;
    } cases[] = {{0, 0, "-"}, {0, 1, "0.0%"}, {1, 1e6, "<0.1%"}, {2, 3, "66.7%"}, {3, 3, "100.0%"}};
    for (size_t i = 0; i < XT_LENGTH(cases); i++) {
        xt_short_text shown = xt_share_text(cases[i].part, cases[i].whole);
        ck_assert_str_eq(shown.text, cases[i].text);
    }
}
END_TEST

START_TEST(escaping_keeps_only_what_is_harmless)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"µs 畳 שלום \xf0\x9f\x98\x80", "µs 畳 שלום \xf0\x9f\x98\x80"},
        {"\033\n\t\x7f", "\\x1b\\x0a\\x09\\x7f"},
        {"\xc2\x9b\xe2\x80\xa8", "\\u009b\\u2028"},
        {"\xe2\x81\xa7-\xe2\x81\xa9", "\\u2067-\\u2069"},
        {"\x9b\xc0\xaf\xe2\x80", "\\x9b\\xc0\\xaf\\xe2\\x80"},
    };
    for (size_t i = 0; i < XT_LENGTH(cases); i++) {
        char *escaped = xt_escape_text(cases[i][0]);
        ck_assert_str_eq(escaped, cases[i][1]);
        free(escaped);
    }
}
END_TEST

START_TEST(titles_stand_over_their_columns_when_every_name_is_long)
{
    static const xt_column columns[] = {{"Name", XT_LEFT}, {"Old", XT_RIGHT}};
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    xt_text_table_add(&table, "%080d", 0);
    xt_text_table_add(&table, "1 s");
    char text[256] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_ok(xt_text_table_print(&table, stream, false));
    fclose(stream);
    ck_assert_ptr_eq(strstr(text, "Old"), text + 82);
}
END_TEST

static void print_wide_table(const char *width, bool markdown, char text[512])
{
    static const xt_column columns[] = {
        {"Name", XT_LEFT}, {"Time", XT_RIGHT}, {"Count", XT_RIGHT_OPTIONAL}};
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    xt_text_table_add(&table, "begin|%030dµµµµµµµµµµ*end", 0);
    xt_text_table_add(&table, "1 s");
    xt_text_table_add(&table, "7");
    setenv("COLUMNS", width, 1);
    FILE *stream = fmemopen(text, 512, "w");
    assert_ok(markdown ? xt_text_table_print_markdown(&table, stream)
                       : xt_text_table_print(&table, stream, false));
    fclose(stream);
    unsetenv("COLUMNS");
}

START_TEST(a_table_fits_by_dropping_columns_and_cutting_names)
{
    char text[512];
    print_wide_table("50", false, text);
    ck_assert_str_eq(text, "Name                                          Time\n"
                           "begin|00000000000000...0000000µµµµµµµµµµ*end   1 s\n");
    print_wide_table("61", false, text);
    ck_assert_ptr_nonnull(strstr(text, "0...0"));
    ck_assert_ptr_nonnull(strstr(text, "Count"));
    print_wide_table("21", false, text);
    ck_assert_str_eq(text, "Name             Time\nbegin|...µµ*end   1 s\n");
    print_wide_table("1", false, text);
    ck_assert_str_eq(text, "Name       Time\nbeg...end   1 s\n");
}
END_TEST

START_TEST(markdown_is_whole_and_has_no_markup_from_names)
{
    char text[512];
    print_wide_table("21", true, text);
    ck_assert_str_eq(text,
                     "| Name | Time | Count |\n|---|---:|---:|\n"
                     "| begin\\|000000000000000000000000000000µµµµµµµµµµ\\*end | 1 s | 7 |\n");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("text", &tests);
    tcase_add_test(tests, durations_have_three_digits);
    tcase_add_test(tests, sizes_are_binary);
    tcase_add_test(tests, a_small_share_is_not_shown_as_none);
    tcase_add_test(tests, escaping_keeps_only_what_is_harmless);
    tcase_add_test(tests, titles_stand_over_their_columns_when_every_name_is_long);
    tcase_add_test(tests, a_table_fits_by_dropping_columns_and_cutting_names);
    tcase_add_test(tests, markdown_is_whole_and_has_no_markup_from_names);
    return suite;
}
