#include "importers/importers.h"

#include "libprofiler/base/error.h"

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
    return xt_file_reading_read(reading);
}

exectime_status *exectime_graph_read_profile(const char *path,
                                             const exectime_import_options *options,
                                             exectime_graph **graph)
{
    if (!path || !graph)
        return xt_null_argument(__func__);
    *graph = NULL;
    exectime_import_options own;
    XT_TRY(xt_import_options_read(&own, options));
    xt_file_reading reading = {.options = &own};
    exectime_status *status = read_run(&reading, path);
    xt_file_reading_release(&reading);
    if (status)
        exectime_graph_free(reading.typical_run);
    else
        *graph = reading.typical_run;
    return status;
}
