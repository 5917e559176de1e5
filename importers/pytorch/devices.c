#include "importers/pytorch/devices.h"

#include "importers/pytorch/ops.h"
#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

#include <inttypes.h>
#include <stdio.h>

typedef enum direction { ON_DEVICE, TO_DEVICE, TO_HOST, TO_PEER } direction;

/* As CUDA, ROCm, XPU and MTIA write them. XPU's M is memory from malloc. */
static const struct {
    const char *word;
    direction direction;
} directions[] = {
    {"HtoD", TO_DEVICE},
    {"DtoH", TO_HOST},
    {"PtoP", TO_PEER},
    {"HostToDevice", TO_DEVICE},
    {"DeviceToHost", TO_HOST},
    {"H2D", TO_DEVICE},
    {"M2D", TO_DEVICE},
    {"D2H", TO_HOST},
    {"D2M", TO_HOST},
    {"HOST_TO_DEVICE", TO_DEVICE},
    {"DEVICE_TO_HOST", TO_HOST},
};

static direction direction_of(const char *name, json_object *args)
{
    const char *kind = xt_chrome_text(args, "copy kind");
    kind = kind[0] ? kind : xt_chrome_text(args, "direction");
    for (size_t i = 0; i < XT_LENGTH(directions); i++)
        if (strstr(kind[0] ? kind : name, directions[i].word))
            return directions[i].direction;
    return ON_DEVICE;
}

static exectime_status *find(xt_pytorch_devices *devices, json_object *object, const char *key,
                             xt_trace_device **device)
{
    XT_TRY(xt_chrome_catalog_device(devices->catalog, "cuda", (int64_t)xt_chrome_id(object, key),
                                    device));
    (*device)->has_kernels = true;
    return NULL;
}

exectime_status *xt_pytorch_read_devices(xt_pytorch_devices *devices, xt_json_stream *stream)
{
    json_object *list;
    XT_TRY(xt_json_read(stream, &list));
    XT_TRY(xt_json_check_type(list, "deviceProperties", json_type_array));
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        json_object *properties = json_object_array_get_idx(list, i);
        xt_trace_device *device;
        XT_TRY(find(devices, properties, "id", &device));
        XT_TRY(xt_chrome_catalog_name_device(devices->catalog, device,
                                             xt_chrome_text(properties, "name")));
        devices->names_differ |=
            devices->common_name && strcmp(devices->common_name, device->name) != 0;
        devices->common_name = device->name;
    }
    return NULL;
}

exectime_status *xt_pytorch_read_command(xt_pytorch_devices *devices, json_object *event,
                                         xt_trace_span *span)
{
    json_object *args = xt_json_find(event, "args");
    const char *name = xt_chrome_text(event, "name");
    if (xt_json_find(args, "fromDevice"))
        XT_TRY(find(devices, args, "fromDevice", &span->device));
    else if (xt_json_find(args, "device"))
        XT_TRY(find(devices, args, "device", &span->device));
    else
        XT_TRY(find(devices, event, "pid", &span->device));
    const bool is_copy = xt_begins_with(name, "Memcpy") || strcmp(name, "dma_request") == 0 ||
                         strcmp(xt_chrome_text(event, "cat"), "gpu_memcpy") == 0;
    switch (is_copy ? direction_of(name, args) : ON_DEVICE) {
    case TO_DEVICE:
        span->destination = span->device;
        span->device = devices->host;
        break;
    case TO_HOST:
        span->destination = devices->host;
        break;
    case TO_PEER:
        XT_TRY(find(devices, args, "toDevice", &span->destination));
        break;
    case ON_DEVICE:
        break;
    }
    const char *key = is_copy && !xt_json_find(args, "bytes") ? "size" : "bytes";
    int64_t bytes = 0;
    if (xt_json_find(args, key))
        XT_TRY(xt_json_get_integer(args, key, INT64_MAX / 2, &bytes));
    /* A size is of inputs and outputs together. */
    return xt_pytorch_plain_op(devices->catalog, name, (uint64_t)bytes << is_copy, &span->op);
}

/* ROCm's kernels count the CPUs among the devices, and its list of devices does not. So a kernel's
 * number does not say which of the listed ones it ran on. */
exectime_status *xt_pytorch_name_devices(xt_pytorch_devices *devices,
                                         const xt_file_reading *reading)
{
    const bool by_number = devices->names_differ && devices->is_rocm;
    if (by_number)
        xt_warn(reading, "it lists GPUs of different kinds, but ROCm does not say which ran each "
                         "kernel, so they are named by their numbers");
    for (xt_trace_device *each = devices->catalog->last_device; each; each = each->previous) {
        if (each == devices->host)
            continue;
        each->backend = devices->backend ? devices->backend : each->backend;
        if (!devices->names_differ) {
            each->name = devices->common_name ? devices->common_name : "";
        } else if (by_number || !each->name[0]) {
            char name[32];
            snprintf(name, sizeof name, "GPU %" PRId64, each->number);
            XT_TRY(xt_chrome_catalog_name_device(devices->catalog, each, name));
        }
    }
    return NULL;
}
