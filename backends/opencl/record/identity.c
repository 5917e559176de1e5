/* What a launch's queue and kernel are called. The driver is asked once for each, and never with
 * the objects' lock held: it may be in a callback that wants it. */
#include "backends/opencl/record/module.h"
#include "backends/opencl/record/objects.h"
#include "libprofiler/base/saturate.h"

#include <stdlib.h>
#include <string.h>

/* The driver's own count shows arguments that were set in a way that the module does not see. */
static void check_arguments(const record_object *kernel, cl_uint count)
{
    bool all_seen = kernel->value_count >= count;
    for (size_t i = 0; all_seen && i < count; i++)
        all_seen = kernel->values[i];
    if (!all_seen)
        record_note(
            RECORD_WARNING, 1,
            "some kernels' arguments were set through an extension, such as one for unified "
            "shared memory, and are left out of their sizes");
}

static void learn_queue(const xt_launch *launch, cl_device_id device)
{
    static uint32_t queues_numbered;
    const cl_icd_dispatch *driver = launch->event.driver;
    char name[RECORD_TEXT_BYTES + 1] = "";
    if (device)
        driver->clGetDeviceInfo(device, CL_DEVICE_NAME, RECORD_TEXT_BYTES, name, NULL);
    record_objects_lock();
    record_object *queue = record_object_obtain(RECORD_OBJECT_QUEUE, launch->queue);
    if (queue && !queue->name) {
        queue->name = strdup(name);
        queue->number = ++queues_numbered;
    }
    record_objects_unlock();
}

static void learn_kernel(const xt_launch *launch, cl_device_id device)
{
    const cl_icd_dispatch *driver = launch->event.driver;
    cl_uint arguments = 0;
    driver->clGetKernelInfo(launch->kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
    char *name = launch->event.api->kernel_name(&launch->event, launch->kernel);
    char *variant = name ? record_variant_of(driver, launch->kernel, name, device) : NULL;
    record_objects_lock();
    record_object *kernel = record_object_obtain(RECORD_OBJECT_KERNEL, launch->kernel);
    if (variant && kernel && !kernel->name) {
        name[strnlen(name, RECORD_TEXT_BYTES)] = '\0';
        kernel->name = name;
        kernel->variant = variant;
        name = variant = NULL;
        check_arguments(kernel, arguments);
    }
    record_objects_unlock();
    free(name);
    free(variant);
}

/* False if the queue or the kernel is new. */
static bool recall(const xt_launch *launch, record_identity *identity)
{
    identity->queue = 0;
    identity->bytes = 0;
    identity->device[0] = identity->name[0] = identity->variant[0] = '\0';
    record_objects_lock();
    const record_object *queue = record_object_find(RECORD_OBJECT_QUEUE, launch->queue);
    if (queue && queue->name) {
        stpcpy(identity->device, queue->name);
        identity->queue = queue->number;
    }
    const record_object *kernel =
        launch->kernel ? record_object_find(RECORD_OBJECT_KERNEL, launch->kernel) : NULL;
    bool named = kernel && kernel->name;
    if (named) {
        stpcpy(identity->name, kernel->name);
        stpcpy(identity->variant, kernel->variant);
    }
    for (size_t i = 0; kernel && i < kernel->value_count; i++)
        if (kernel->values[i])
            identity->bytes = xt_add_count(identity->bytes, kernel->values[i] - 1);
    record_objects_unlock();
    return identity->queue && (named || !launch->kernel);
}

void record_identify(const xt_launch *launch, record_identity *identity)
{
    if (recall(launch, identity))
        return;
    const cl_icd_dispatch *driver = launch->event.driver;
    cl_device_id device = NULL;
    driver->clGetCommandQueueInfo(launch->queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    if (!identity->queue)
        learn_queue(launch, device);
    if (launch->kernel && !identity->name[0])
        learn_kernel(launch, device);
    recall(launch, identity);
}
