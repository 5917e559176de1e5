/* Any bytes are refused, or else are a store that can be listed, imported and saved to. There is
 * one run for each format, from its own seeds. */
#include "tests/support/fuzz.h"

#include "importers/sources.h"
#include "store/store.h"

#include <exectime/import.h>

/* These stand in for the C library's: waiting for the disk would be most of a run. */
int fsync(int fd)
{
    (void)fd;
    return 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

static exectime_status *ignore_entry(void *user, const exectime_entry *entry)
{
    (void)user;
    (void)entry;
    return NULL;
}

static void check_import_agrees(const exectime_store *opened, const char *path)
{
    exectime_store *copy;
    if (!succeeded(exectime_store_open(NULL, NULL, &copy)))
        abort();
    if (succeeded(exectime_store_import(copy, &path, 1, NULL)) &&
        strcmp(xt_table_checksum(&copy->table).text, xt_table_checksum(&opened->table).text) != 0)
        abort();
    exectime_store_free(copy);
}

static void exercise(const char *path)
{
    exectime_store *store;
    if (!succeeded(exectime_store_open(path, NULL, &store)))
        return;
    check_import_agrees(store, path);
    exectime_op op = {.struct_size = sizeof op, .name = "Relu", .size = 64};
    if (!succeeded(exectime_store_visit(store, ignore_entry, NULL)) ||
        !succeeded(exectime_store_record(store, "cpu@Pixel 8", &op, 1000)) ||
        !succeeded(exectime_store_forget(store, "npu", NULL, NULL)))
        abort();
    bool saved = succeeded(exectime_store_save(store));
    exectime_store_free(store);
    if (!saved)
        return;
    /* A save must never turn a file that opens into one that does not. */
    exectime_status *status = exectime_store_open(path, NULL, &store);
    if (status) {
        fprintf(stderr, "%s\n", exectime_status_message(status));
        abort();
    }
    exectime_store_free(store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_as_file(data, size, exercise);
}
