#include "machine.h"

#include "errors.h"

#include <stdlib.h>
#include <string.h>

const char *const backend_ids[PLACE_COUNT] = {"cpu", "opencl"};

enum place place_of(const char *backend_id)
{
    enum place place = HOST;
    while (place < PLACE_COUNT && strcmp(backend_ids[place], backend_id) != 0)
        place++;
    return place;
}

exectime_status *machine_allocate(struct machine *machine)
{
    const struct model *model = machine->model;
    for (int place = HOST; place < PLACE_COUNT && machine->devices[place]; place++) {
        struct device *device = machine->devices[place];
        if (!(machine->buffers[place] = calloc(model->value_count, sizeof(void *))))
            return NO_MEMORY();
        for (size_t i = 0; i < model->value_count; i++)
            if (model->values[i].size)
                TRY(device->allocate(device, model->values[i].size, &machine->buffers[place][i]));
        for (size_t i = 0; device->reserve && i < model->node_count; i++)
            for (size_t j = 0; j < model->nodes[i].kernel_count; j++)
                TRY(device->reserve(device, &model->nodes[i].kernels[j]));
    }
    return machine_reset(machine);
}

void machine_free(struct machine *machine)
{
    for (int place = HOST; place < PLACE_COUNT && machine->devices[place]; place++) {
        struct device *device = machine->devices[place];
        for (size_t i = 0; machine->buffers[place] && i < machine->model->value_count; i++)
            device->release(machine->buffers[place][i]);
        free(machine->buffers[place]);
        device->close(device);
    }
}

exectime_status *machine_reset(struct machine *machine)
{
    for (size_t i = 0; i < machine->model->value_count; i++) {
        const struct value *value = &machine->model->values[i];
        void *host = machine->buffers[HOST][i];
        if (!host)
            continue;
        if (value->weight)
            memcpy(host, value->data, value->size);
        else
            memset(host, 0xFF, value->size);
        if (machine->devices[OPENCL])
            TRY(copy_value(machine, i, OPENCL));
        if (value->data && !value->weight)
            memcpy(host, value->data, value->size);
    }
    return NULL;
}

exectime_status *compute_node(struct machine *machine, size_t node, enum place place)
{
    const struct node *computed = &machine->model->nodes[node];
    struct device *device = machine->devices[place];
    for (size_t i = 0; i < computed->kernel_count; i++) {
        const struct kernel *kernel = &computed->kernels[i];
        void *buffers[OPERAND_COUNT] = {NULL};
        for (int operand = A; operand < OPERAND_COUNT; operand++)
            if (kernel->values[operand] != NO_VALUE)
                buffers[operand] = machine->buffers[place][kernel->values[operand]];
        TRY(device->launch(device, kernel, buffers));
    }
    return NULL;
}

exectime_status *copy_value(struct machine *machine, size_t value, enum place to)
{
    struct device *device = machine->devices[OPENCL];
    void *buffer = machine->buffers[OPENCL][value], *host = machine->buffers[HOST][value];
    size_t size = machine->model->values[value].size;
    return to == HOST ? device->download(device, buffer, host, size)
                      : device->upload(device, buffer, host, size);
}
