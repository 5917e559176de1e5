#include "backends/cuda/record/commands.h"

#include "backends/cuda/kernel_name.h"
#include "libprofiler/base/thread.h"

#include <stdio.h>

#define MAX_DEVICES 64
#define MAX_PARAMETERS_BYTES 80

typedef struct known_kernel {
    UT_hash_handle hh;
    char *name;
    char variant[MAX_PARAMETERS_BYTES + 8];
    char symbol[];
} known_kernel;

static char device_names[MAX_DEVICES][256];
static known_kernel *kernels;

static void read_device_names(void)
{
    CUdevice device;
    for (int i = 0; i < MAX_DEVICES && !xt_nvidia.cuDeviceGet(&device, i); i++)
        xt_nvidia.cuDeviceGetName(device_names[i], sizeof device_names[i] - 1, device);
}

void record_cuda_learn_devices(void)
{
    XT_ONCE(read_device_names);
}

static const char *device_name(uint32_t ordinal)
{
    return ordinal < MAX_DEVICES && device_names[ordinal][0] ? device_names[ordinal]
                                                             : "unknown GPU";
}

/* Keeps overloads apart, and names that are too long to be sent whole. */
static void write_variant(known_kernel *kernel, const char *parameters)
{
    size_t name_length = strlen(kernel->name);
    size_t length = strlen(parameters);
    unsigned name_hash, parameters_hash;
    HASH_VALUE(kernel->name, name_length, name_hash);
    HASH_VALUE(parameters, length, parameters_hash);
    if (length > MAX_PARAMETERS_BYTES || name_length > RECORD_TEXT_BYTES)
        snprintf(kernel->variant, sizeof kernel->variant, " signature=%08x",
                 name_hash ^ parameters_hash);
    else if (length)
        snprintf(kernel->variant, sizeof kernel->variant, " (%s)", parameters);
}

/* NULL without memory. */
static const known_kernel *find_kernel(const char *symbol)
{
    size_t length = strlen(symbol);
    known_kernel *kernel;
    HASH_FIND(hh, kernels, symbol, length, kernel);
    if (kernel || !(kernel = calloc(1, sizeof *kernel + length + 1)))
        return kernel;
    memcpy(kernel->symbol, symbol, length);
    const char *parameters;
    if ((kernel->name = xt_cuda_kernel_name(symbol, &parameters))) {
        write_variant(kernel, parameters);
        HASH_ADD_KEYPTR(hh, kernels, kernel->symbol, length, kernel);
    }
    if (!XT_HASH_ADDED(kernel))
        free(kernel->name);
    return XT_HASH_KEEP(kernel);
}

static void describe_copy(const xt_cuda_command *copy, record_command *described)
{
    described->bytes = 2 * copy->bytes;
    switch (copy->direction) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        described->kind = RECORD_TO_DEVICE;
        described->name = "Memcpy HtoD";
        break;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        described->kind = RECORD_TO_HOST;
        described->name = "Memcpy DtoH";
        break;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        described->kind = RECORD_BETWEEN_DEVICES;
        described->name = "Memcpy PtoP";
        described->to_device = device_name(copy->to_device);
        break;
    default:
        described->kind = RECORD_OTHER;
        described->name =
            copy->direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH ? "Memcpy HtoH" : "Memcpy DtoD";
    }
}

void record_cuda_send_command(const xt_cuda_command *command, const char *label,
                              record_timing timing)
{
    char shape[256];
    record_command described = {.kind = RECORD_OTHER,
                                .backend = "cuda",
                                .device = device_name(command->device),
                                .name = "Memset",
                                .label = label,
                                .bytes = command->bytes};
    if (command->kind == XT_CUDA_COPY)
        describe_copy(command, &described);
    if (command->kind == XT_CUDA_KERNEL) {
        const known_kernel *kernel = find_kernel(command->symbol ? command->symbol : "unnamed");
        if (!kernel) {
            record_note(RECORD_UNTIMED, 1, "could not be named, for lack of memory");
            return;
        }
        const int32_t *grid = command->grid, *block = command->block;
        snprintf(shape, sizeof shape, "grid[%d,%d,%d],block[%d,%d,%d]->%s", grid[0], grid[1],
                 grid[2], block[0], block[1], block[2], kernel->variant);
        described.kind = RECORD_KERNEL;
        described.name = kernel->name;
        described.shape = shape;
    }
    timing.queue = command->stream;
    timing.stamps = (xt_stamps){.start = command->start_ns, .end = command->end_ns};
    record_send(&described, &timing);
}
