#include "backends/cuda/listener.h"

#include "backends/cuda/kernel_name.h"
#include "libprofiler/base/thread.h"
#include "libprofiler/model/names.h"

typedef struct kernel {
    UT_hash_handle hh;
    char *name;
    char symbol[];
} kernel;

static _Atomic(const exectime_cuda_listener *) current;
static xt_mutex mutex = XT_MUTEX_INIT;
static kernel *kernels;

static kernel *add_kernel(const char *symbol)
{
    size_t length = strlen(symbol);
    const char *parameters;
    kernel *made = calloc(1, sizeof *made + length + 1);
    if (made && (made->name = xt_cuda_kernel_name(symbol, &parameters))) {
        made->name[strnlen(made->name, XT_MAX_NAME_BYTES)] = '\0';
        xt_name_repair(made->name);
        memcpy(made->symbol, symbol, length + 1);
        HASH_ADD_KEYPTR(hh, kernels, made->symbol, length, made);
        if (XT_HASH_ADDED(made))
            return made;
        free(made->name);
    }
    free(made);
    return NULL;
}

static const char *name_of(const xt_cuda_command *command)
{
    if (command->kind != XT_CUDA_KERNEL)
        return command->kind == XT_CUDA_COPY ? "Memcpy" : "Memset";
    kernel *found = NULL;
    if (command->symbol) {
        xt_mutex_lock(&mutex);
        HASH_FIND_STR(kernels, command->symbol, found);
        found = found ? found : add_kernel(command->symbol);
        xt_mutex_unlock(&mutex);
    }
    return found && found->name[0] ? found->name : "(no name)";
}

static void read_command(const xt_cuda_command *record, uint32_t correlation)
{
    exectime_cuda_command command = {.launch = correlation,
                                     .graph_node = record->graph_node,
                                     .device = (int)record->device,
                                     .to = (int)record->device,
                                     .bytes = record->bytes,
                                     .name = name_of(record)};
    if (record->start_ns && record->start_ns <= record->end_ns && record->end_ns <= INT64_MAX) {
        command.start_ns = (int64_t)record->start_ns;
        command.end_ns = (int64_t)record->end_ns;
    }
    if (record->direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD)
        command.device = -1;
    else if (record->direction == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH)
        command.to = -1;
    else if (record->kind == XT_CUDA_COPY)
        command.to = (int)record->to_device;
    atomic_load(&current)->ran(&command);
}

xt_activity_reader *xt_cuda_reader_for(const exectime_cuda_listener *listener)
{
    if (listener)
        atomic_store(&current, listener);
    return read_command;
}
