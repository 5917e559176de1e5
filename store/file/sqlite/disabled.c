/* In place of the rest of this folder, in a build without SQLite. */
#include "store/file/sqlite/sqlite_store.h"

#include <stdio.h>

const xt_format xt_sqlite_format = {0}; /* never chosen, as no path passes the check */

static exectime_status *no_sqlite(void)
{
    return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                    "this build has no SQLite: use a JSON store, whose name ends in .json");
}

exectime_status *xt_sqlite_check_path(const char *path)
{
    (void)path;
    return no_sqlite();
}

exectime_status *xt_sqlite_recognise(const char *path, bool *recognised)
{
    char header[sizeof XT_SQLITE_MAGIC];
    FILE *file = fopen(path, "re");
    *recognised = file && fread(header, sizeof header, 1, file) == 1 &&
                  memcmp(header, XT_SQLITE_MAGIC, sizeof header) == 0;
    if (file)
        fclose(file);
    return NULL;
}

exectime_status *xt_sqlite_read(const char *path, int64_t lock_timeout_ns, xt_contents *contents)
{
    (void)path, (void)lock_timeout_ns, (void)contents;
    return no_sqlite();
}

exectime_status *xt_sqlite_read_image(void *bytes, size_t size, xt_contents *contents)
{
    (void)bytes, (void)size, (void)contents;
    return no_sqlite();
}
