#include "importers/importers.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/graph.h"

static exectime_status *read_run(xt_file_reading *reading, const char *path)
{
    exectime_status *status = xt_file_reading_open(reading, path);
    /* A model in protobuf may begin like JSON, or like UTF-16. */
    if (status && !xt_json_is_files_fault(status))
        return status;
    bool is_trace = !status && reading->file.kind == XT_FILE_TRACE;
    exectime_status_free(status);
    if (!is_trace)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "%s: this is neither a profile of ONNX Runtime nor a trace of PyTorch",
                        path);
    XT_TRY(exectime_graph_new(&reading->typical_run));
    xt_graph_set_nested(reading->typical_run);
    XT_TRY(xt_file_reading_read(reading));
    if (reading->means.backend)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "%s: this profile holds only means, and no run to predict", path);
    return NULL;
}

exectime_status *exectime_graph_read_profile(const char *path,
                                             const exectime_read_profile_options *options,
                                             exectime_graph **graph)
{
    if (!path || !graph)
        return xt_null_argument(__func__);
    *graph = NULL;
    exectime_read_profile_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_read_profile_options"));
    const exectime_import_options as_import = EXECTIME_STRUCT(
        exectime_import_options, .model = own.model, .user = own.user, .warn = own.warn);
    xt_file_reading reading = {.options = &as_import, .typical_run_backend = own.for_backend};
    exectime_status *status = read_run(&reading, path);
    xt_file_reading_release(&reading);
    if (status)
        exectime_graph_free(reading.typical_run);
    else
        *graph = reading.typical_run;
    return status;
}
