#include "importers/stores/stores.h"

static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    *recognised = file->kind == XT_FILE_DATABASE || file->kind == XT_FILE_DATABASE_IMAGE ||
                  file->kind == XT_FILE_JSON_STORE;
    return NULL;
}

static exectime_status *read_store(xt_file_reading *reading)
{
    xt_warn_of_profile_options(reading, "a store");
    return xt_file_load(&reading->file, reading->lock_timeout_ns, &reading->contents);
}

const xt_importer xt_store_importer = {probe, read_store};
