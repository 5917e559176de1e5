/* Turns each command that the hook sees into a sample that waits for its stamps. */
#include "libprofiler/base/saturate.h"
#include "tools/record/module/module.h"
#include "tools/record/module/objects.h"

#include <stdlib.h>
#include <string.h>

static uint64_t bytes_of(const xt_enqueued *command)
{
    if (!command->region)
        return command->bytes;
    size_t pixel = 1;
    if (command->image)
        command->driver->clGetImageInfo(command->image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel,
                                        NULL);
    uint64_t bytes = pixel;
    for (size_t i = 0; i < 3; i++)
        bytes = xt_multiply_count(bytes, command->region[i]);
    return bytes;
}

static void describe_kernel(const xt_enqueued *command, record_sample *sample)
{
    sample->kind = RECORD_KERNEL;
    sample->bytes = record_argument_bytes(command->kernel);
    sample->dimensions = 1;
    sample->global_size[0] = command->dimensions ? 0 : 1; /* a task is one work-item */
    for (cl_uint i = 0; command->global_size && i < command->dimensions && i < RECORD_DIMENSIONS;
         i++) {
        sample->dimensions = i + 1;
        sample->global_size[i] = (int64_t)command->global_size[i];
        sample->local_size[i] = command->local_size ? (int64_t)command->local_size[i] : 0;
    }
}

static void remember_mapping(const xt_enqueued *command, uint64_t bytes)
{
    record_objects_lock();
    record_object *mapping = record_object_find(RECORD_OBJECT_MAPPING, command->pointer);
    if (mapping)
        mapping->references++;
    else
        mapping = record_object_add(RECORD_OBJECT_MAPPING, command->pointer, bytes);
    if (mapping)
        mapping->written |= command->map_flags != CL_MAP_READ;
    record_objects_unlock();
}

/* Unmapping sends data back only if the host could write it. */
static void describe_unmap(const xt_enqueued *command, record_sample *sample)
{
    record_objects_lock();
    const record_object *mapping = record_object_find(RECORD_OBJECT_MAPPING, command->pointer);
    sample->kind = mapping && mapping->written ? RECORD_TO_DEVICE : RECORD_OTHER;
    sample->bytes = mapping ? mapping->bytes : 0;
    record_objects_unlock();
    record_object_release(RECORD_OBJECT_MAPPING, command->pointer);
}

static record_kind direction_of_svm_copy(const xt_enqueued *command)
{
    record_objects_lock();
    bool to_device = record_object_find(RECORD_OBJECT_SVM, command->pointer);
    bool from_device = record_object_find(RECORD_OBJECT_SVM, command->source);
    record_objects_unlock();
    if (to_device == from_device)
        return RECORD_OTHER;
    return to_device ? RECORD_TO_DEVICE : RECORD_TO_HOST;
}

static void describe(const xt_enqueued *command, record_sample *sample)
{
    sample->kind = RECORD_OTHER;
    sample->bytes = bytes_of(command);
    switch (command->kind) {
    case XT_COMMAND_KERNEL:
        describe_kernel(command, sample);
        return;
    case XT_COMMAND_MAP:
        remember_mapping(command, sample->bytes);
        if (!(command->map_flags & CL_MAP_WRITE_INVALIDATE_REGION))
            sample->kind = RECORD_TO_HOST;
        break;
    case XT_COMMAND_UNMAP:
        describe_unmap(command, sample);
        break;
    case XT_COMMAND_READ:
        sample->kind = RECORD_TO_HOST;
        break;
    case XT_COMMAND_WRITE:
        sample->kind = RECORD_TO_DEVICE;
        break;
    case XT_COMMAND_SVM_COPY:
        sample->kind = direction_of_svm_copy(command);
        break;
    default:
        break;
    }
    /* The size of whatever moves data is bytes in plus bytes out. */
    if (sample->kind != RECORD_OTHER || command->kind == XT_COMMAND_COPY ||
        command->kind == XT_COMMAND_SVM_COPY)
        sample->bytes = xt_multiply_count(sample->bytes, 2);
}

static record_pending *new_pending(const xt_enqueued *command)
{
    char device[RECORD_TEXT_BYTES + 1];
    record_sample sample = {
        .queue = record_describe_queue(command->driver, command->queue, device),
        .before_ns = command->before_ns,
        .after_ns = command->after_ns,
    };
    describe(command, &sample);
    char *kernel_name = command->kernel ? xt_kernel_name(command->driver, command->kernel) : NULL;
    const char *name = kernel_name && kernel_name[0] ? kernel_name : command->call;
    size_t name_length = strnlen(name, RECORD_TEXT_BYTES);
    size_t text_bytes = name_length + 1 + strlen(device);
    sample.size = (uint32_t)(sizeof sample + text_bytes);

    record_pending *pending = malloc(sizeof *pending + text_bytes + 1);
    if (pending) {
        *pending =
            (record_pending){.driver = command->driver, .event = command->event, .sample = sample};
        char *end = mempcpy(pending + 1, name, name_length);
        *end = '\0';
        stpcpy(end + 1, device);
    }
    free(kernel_name);
    return pending;
}

static xt_interest interest(void)
{
    return record_is_listening() ? XT_INTEREST_TIMELINE : XT_INTEREST_NONE;
}

static void enqueued(const xt_enqueued *command)
{
    record_count(RECORD_ENQUEUED);
    if (command->shared)
        command->driver->clRetainEvent(command->event);
    record_pending *pending = new_pending(command);
    if (!pending) {
        record_count(RECORD_DROPPED);
        command->driver->clReleaseEvent(command->event);
        return;
    }
    record_collect_later(pending);
    /* It may have been a blocking one, which many programs use in place of clFinish. */
    if (command->kind == XT_COMMAND_READ || command->kind == XT_COMMAND_WRITE ||
        command->kind == XT_COMMAND_MAP || command->kind == XT_COMMAND_SVM_COPY)
        record_collect_finished();
}

const xt_listener record_listener = {interest, enqueued};
