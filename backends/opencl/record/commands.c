/* Turns each command that the hook sees into a sample that waits for its stamps. */
#include "backends/opencl/record/module.h"
#include "backends/opencl/record/objects.h"
#include "libprofiler/base/saturate.h"

#include <string.h>

#define SIZES_BYTES 160 /* for the longest "global[...],local[...]-> " */

static uint64_t bytes_of(const xt_enqueued *command)
{
    if (!command->region)
        return command->bytes;
    const cl_icd_dispatch *driver = command->launch.event.driver;
    size_t pixel = 1;
    if (command->image)
        driver->clGetImageInfo(command->image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL);
    uint64_t bytes = pixel;
    for (size_t i = 0; i < 3; i++)
        bytes = xt_multiply_count(bytes, command->region[i]);
    return bytes;
}

/* In place of printf, which would cost as much as the rest of a launch. */
static char *put_sizes(char *end, const char *name, const size_t *sizes, cl_uint count)
{
    end = stpcpy(end, name);
    for (cl_uint i = 0; i < count && i < 3; i++) {
        char digits[24];
        char *first = digits + sizeof digits;
        for (size_t left = sizes[i]; left || first == digits + sizeof digits; left /= 10)
            *--first = (char)('0' + left % 10);
        *end++ = i ? ',' : '[';
        end = mempcpy(end, first, (size_t)(digits + sizeof digits - first));
    }
    *end++ = ']';
    return end;
}

/* "global[1024,4],local[16,4]->". Returns its end. */
static char *put_shape(char *end, const xt_enqueued *command)
{
    if (!command->dimensions || !command->global_size) /* a task is one work-item */
        return stpcpy(end, command->dimensions ? "global[0]->" : "global[1]->");
    end = put_sizes(end, "global", command->global_size, command->dimensions);
    if (command->local_size && command->local_size[0])
        end = put_sizes(end, ",local", command->local_size, command->dimensions);
    return stpcpy(end, "->");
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
static void describe_unmap(const xt_enqueued *command, record_command *sample)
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

static void describe(const xt_enqueued *command, record_command *sample)
{
    sample->kind = RECORD_OTHER;
    sample->bytes = bytes_of(command);
    switch (command->kind) {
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

static xt_interest interest(void)
{
    return record_is_listening() ? XT_INTEREST_TIMELINE : XT_INTEREST_NONE;
}

static void enqueued(const xt_enqueued *command)
{
    const xt_launch *launch = &command->launch;
    if (launch->shared)
        launch->event.api->retain(&launch->event);
    record_identity identity;
    record_identify(launch, &identity);
    char shape[SIZES_BYTES + RECORD_VARIANT_BYTES + 1];
    record_command sample = {.backend = "opencl", .device = identity.device, .name = launch->call};
    if (launch->kernel) {
        char *end = put_shape(shape, command);
        if (identity.variant[0])
            *end++ = ' ';
        stpcpy(end, identity.variant);
        sample.kind = RECORD_KERNEL;
        sample.name = identity.name[0] ? identity.name : launch->call;
        sample.shape = shape;
        sample.bytes = identity.bytes;
    } else {
        describe(command, &sample);
    }
    record_collect_later(&launch->event, &sample,
                         &(record_timing){.thread = record_this_thread(),
                                          .queue = identity.queue,
                                          .before_ns = launch->before_ns,
                                          .after_ns = launch->after_ns});
    /* Many programs wait for a result in place of calling clFinish. */
    if (command->blocking && sample.kind == RECORD_TO_HOST)
        record_collect_after_wait();
    else if (command->blocking)
        record_collect_finished();
}

const xt_listener record_listener = {interest, enqueued};

XT_WRAP(clFinish, (cl_command_queue queue), (queue))
{
    cl_int result = driver->clFinish(queue);
    record_collect_after_wait();
    return result;
}

XT_WRAPPER(cl_int, return, return CL_INVALID_PLATFORM, false, events[0], clWaitForEvents,
           (cl_uint count, const cl_event *events), (count, events))
{
    cl_int result = driver->clWaitForEvents(count, events);
    record_collect_after_wait();
    return result;
}

const xt_wrapper *const record_wait_wrappers[] = {&wrap_clFinish, &wrap_clWaitForEvents, NULL};
