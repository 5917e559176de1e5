/* Whatever is read as onert's format must be written, and read back, without a fault. */
#include "importers/onert/onert.h"
#include "importers/reader/json_kind.h"
#include "tests/support/fuzz.h"

static bool read_table(const char *path, xt_table *table)
{
    xt_json_stream stream;
    xt_json_kind kind;
    bool whole = succeeded(xt_json_open(path, NULL, &stream)) &&
                 succeeded(xt_json_detect(&stream, &kind)) &&
                 succeeded(xt_onert_read(&stream, NULL, table));
    xt_json_close(&stream);
    return whole;
}

static void read_file(const char *path)
{
    xt_table table = {0};
    xt_table again = {0};
    if (read_table(path, &table)) {
        FILE *file = fopen(path, "w");
        if (!file || !succeeded(xt_onert_write(&table, NULL, file, NULL, NULL)) ||
            fclose(file) != 0 || !read_table(path, &again) || again.entry_count > table.entry_count)
            abort();
    }
    xt_table_release(&table);
    xt_table_release(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_as_file(data, size, read_file);
}
