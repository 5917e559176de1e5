/* Which device a caller means by "id" or "id@device". */
#ifndef XT_DEVICE_CHOICE_H
#define XT_DEVICE_CHOICE_H

#include "libprofiler/model/names.h"
#include "store/store.h"

/* The texts are valid while the lock is held and the caller's name lives. Not to be copied. */
typedef struct xt_device_choice {
    const char *id;
    const char *device;
    bool registered; /* so it may fall back on the device with no name */
    char id_buffer[XT_MAX_NAME_BYTES + 1];
} xt_device_choice;

/* exectime_store_register_device. `*device` becomes the name to put in keys, which is the same
 * text or a static one. */
exectime_status *xt_store_register(exectime_store *store, const char *id, const char **device);

/* The registered device, else the only one stored. This and the next need the store's lock. */
exectime_status *xt_choose_device_to_query(const exectime_store *store, const char *name,
                                           xt_device_choice *place);

/* The registered device, else the one with no name. */
exectime_status *xt_choose_device_to_add_to(const exectime_store *store, const char *name,
                                            xt_device_choice *place);

static inline xt_series_key xt_op_series_key(const xt_device_choice *place, const exectime_op *op)
{
    return (xt_series_key){place->id, place->device, op->name, "", false, op->quantized};
}

static inline xt_series_key xt_transfer_series_key(const xt_device_choice *from,
                                                   const xt_device_choice *to, bool quantized)
{
    return (xt_series_key){from->id, from->device, to->id, to->device, true, quantized};
}

#endif
