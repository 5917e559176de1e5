#include "importers/onnx/model.h"

#include "libprofiler/base/error.h"

exectime_status *xt_onnx_open_with(const char *path, const exectime_onnx_options *options,
                                   xt_onnx_model **model)
{
    (void)options;
    *model = NULL;
    return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                    "%s: this build cannot read ONNX models; configure it with -Donnx=enabled",
                    path);
}

void xt_onnx_free(xt_onnx_model *model)
{
    (void)model;
}
