/* A model loaded onto the devices: a buffer on each for every value. */
#ifndef RUN_MACHINE_H
#define RUN_MACHINE_H

#include "model.h"

/* Inputs and outputs live on the host. */
enum place { HOST, OPENCL, PLACE_COUNT };

extern const char *const backend_ids[PLACE_COUNT];

/* PLACE_COUNT for an id that is neither. */
enum place place_of(const char *backend_id);

struct machine {
    const struct model *model;
    struct device *devices[PLACE_COUNT]; /* OpenCL may be NULL */
    void **buffers[PLACE_COUNT];
};

/* Set the model and the devices first. machine_free closes the devices, after a failure too. */
exectime_status *machine_allocate(struct machine *machine);
void machine_free(struct machine *machine);

/* Puts weights everywhere and inputs on the host. All else becomes NaN, so that the next run cannot
 * look right by reading what an earlier one left. */
exectime_status *machine_reset(struct machine *machine);

/* May return before the device has finished. */
exectime_status *compute_node(struct machine *machine, size_t node, enum place place);

/* From the other place. Returns when the copy is complete. */
exectime_status *copy_value(struct machine *machine, size_t value, enum place to);

#endif
