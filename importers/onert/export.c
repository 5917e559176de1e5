#include <exectime/import.h>

#include "importers/onert/onert.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "store/store.h"

exectime_status *exectime_store_export_onert(exectime_store *store,
                                             const exectime_export_options *options, FILE *file)
{
    if (!store || !file)
        return xt_null_argument(__func__);
    exectime_export_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_export_options"));
    xt_table table = {0};
    exectime_status *status = xt_store_snapshot(store, &table);
    if (!status)
        status = xt_onert_write(&table, &(xt_filter){.backend = own.backend, .op = own.op}, file,
                                own.warn, own.user);
    xt_table_release(&table);
    return status;
}
