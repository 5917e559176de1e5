/* The accelerators of a trace, and the kernels and copies that ran on them. */
#ifndef XT_PYTORCH_DEVICES_H
#define XT_PYTORCH_DEVICES_H

#include "importers/chrome/trace.h"

#define XT_PYTORCH_HOST "cpu"

/* Set the first two, and leave the rest zero. */
typedef struct xt_pytorch_devices {
    xt_chrome_catalog *catalog;
    xt_trace_device *host;
    const char *backend;     /* NULL for "cuda", which is PyTorch's name for ROCm too */
    const char *common_name; /* of the devices that the trace lists */
    bool names_differ;
    bool is_rocm;
} xt_pytorch_devices;

/* Reads the value of "deviceProperties". */
exectime_status *xt_pytorch_read_devices(xt_pytorch_devices *devices, xt_json_stream *stream);

/* Gives the span its op, its devices and its time on the device. */
exectime_status *xt_pytorch_read_command(xt_pytorch_devices *devices, json_object *event,
                                         xt_trace_span *span);

/* Gives each device its backend and name, once the whole file has been read. */
exectime_status *xt_pytorch_name_devices(xt_pytorch_devices *devices,
                                         const xt_file_reading *reading);

#endif
