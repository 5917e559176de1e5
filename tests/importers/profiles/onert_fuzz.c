/* Whatever is read as onert's format must be written, and read back, without a fault. */
#include "store/store.h"
#include "tests/support/fuzz.h"

#include <exectime/import.h>

static bool open_store(const char *path, exectime_store **store)
{
    exectime_store_options options = {.struct_size = sizeof options, .read_only = true};
    return succeeded(exectime_store_open(path, &options, store));
}

static void read_file(const char *path)
{
    exectime_store *store = NULL;
    exectime_store *again = NULL;
    if (open_store(path, &store)) {
        FILE *file = fopen(path, "w");
        if (!file || !succeeded(exectime_store_export_onert(store, NULL, file)) ||
            fclose(file) != 0 || !open_store(path, &again) ||
            again->table.entry_count > store->table.entry_count)
            abort();
    }
    exectime_store_free(store);
    exectime_store_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_as_file(data, size, read_file);
}
