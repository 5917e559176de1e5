#include "importers/importers.h"

#include "importers/litert/litert.h"
#include "importers/onert/onert.h"
#include "importers/onnxruntime/onnxruntime.h"
#include "importers/openvino/openvino.h"
#include "importers/pytorch/pytorch.h"
#include "importers/stores/stores.h"
#include "importers/tensorrt/tensorrt.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/settings.h"

/* The first that recognises a file reads it. */
static const xt_importer *const importers[] = {
    &xt_store_importer,          &xt_openvino_report_importer, &xt_onert_importer,
    &xt_openvino_graph_importer, &xt_litert_importer,          &xt_tensorrt_layers_importer,
    &xt_pytorch_importer,        &xt_tensorrt_times_importer,  &xt_onnxruntime_importer,
};

exectime_status *xt_import_options_read(exectime_import_options *own,
                                        const exectime_import_options *given)
{
    XT_TRY(xt_sized_read(own, sizeof *own, given, "exectime_import_options"));
    if (own->backend)
        XT_TRY(xt_backend_id_check(own->backend));
    if (own->device)
        XT_TRY(xt_text_check(own->device, XT_MAX_NAME_BYTES, "the device's name"));
    if (own->workload)
        XT_TRY(xt_text_check(own->workload, XT_MAX_NAME_BYTES, "the workload's name"));
    char named[XT_MAX_NAME_BYTES + 1];
    return xt_device_with_settings(own->device ? own->device : "", own->settings,
                                   own->setting_count, named);
}

static void pass_progress(void *user, uint64_t done, uint64_t total)
{
    const xt_file_reading *reading = user;
    if (reading->options->progress)
        reading->options->progress(reading->options->user, reading->file.path, done, total);
}

exectime_status *xt_file_reading_open(xt_file_reading *reading, const char *path)
{
    reading->file.path = path;
    pass_progress(reading, 0, 0);
    return xt_file_open(path, &(xt_input_options){pass_progress, reading}, &reading->file);
}

exectime_status *xt_file_reading_read(xt_file_reading *reading)
{
    xt_opened_file *file = &reading->file;
    if (file->kind == XT_FILE_EMPTY)
        return xt_error(EXECTIME_ERROR_FORMAT, "%s: the file is empty", file->path);
    for (size_t i = 0; i < XT_LENGTH(importers); i++) {
        bool recognised = false;
        XT_TRY(xt_error_within(importers[i]->probe(file, &recognised), "%s", file->path));
        if (recognised)
            return importers[i]->read(reading);
    }
    return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                    "%s: unsupported: this is %s. What can be imported is exectime's stores, "
                    "onert's exec_time.json, ONNX Runtime's profiles and PyTorch's traces, the log "
                    "of LiteRT's benchmark_model, "
                    "OpenVINO's execution graph and trtexec's profile",
                    file->path,
                    file->kind == XT_FILE_TRACE ? "another program's trace, or another kind of list"
                                                : file->description);
}

void xt_file_reading_release(xt_file_reading *reading)
{
    xt_file_close(&reading->file);
    xt_contents_release(&reading->contents);
    xt_means_release(&reading->means);
}
