/* What the tests of stores in files share. Loop tests run once for each format. */
#ifndef TEST_FILE_FIXTURE_H
#define TEST_FILE_FIXTURE_H

#include "tests/support/support.h"

#include <sys/types.h>

enum { SQLITE, JSON, FORMAT_COUNT };

#define ONERT_TEXT "{\"ruy\": {\"Relu\": {\"0\": [[8, 1]]}}}"

/* test_path of the name with the format's extension. */
const char *store_path(const char *name, int format);

const char *frozen_path(int format, int version);

exectime_store *open_store(const char *path);
exectime_store *open_read_only(const char *path);
void save_and_free(exectime_store *store);

/* Adds samples of an op of size 64 on "cpu". */
void record(exectime_store *store, const char *op, int count);

/* Opens the file, and gives that op's count. */
uint64_t count_in_file(const char *path, const char *op);

/* One of everything that version 1 holds, and then of what each later one adds. The frozen files
 * hold exactly this. */
void record_reference(exectime_store *store);
void record_reference_2(exectime_store *store);
void record_reference_3(exectime_store *store);

/* Random keys from a small set, so that stores overlap, with times of every magnitude. */
void record_random(exectime_store *store, uint64_t seed);

/* With workloads, and down to the last bucket. */
void assert_same_entries(exectime_store *a, exectime_store *b);
void assert_file_holds(const char *path, exectime_store *expected);

/* Also the recent samples and the host's times, which version 1 lacks. */
void assert_file_holds_exactly(const char *path, exectime_store *expected);

/* Changes with any file in the test's folder. */
uint64_t folder_checksum(void);
size_t files_in_folder(void);

void copy_file(const char *from, const char *to);

/* Runs `work` in a child, and later gives its wait status. */
pid_t start_child(void (*work)(const void *argument), const void *argument);
int wait_for_child(pid_t child);

#endif
