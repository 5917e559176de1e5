/* A counted set of devices for each backend id. */
#ifndef XT_DEVICE_INDEX_H
#define XT_DEVICE_INDEX_H

#include "libprofiler/base/hash.h"

#include <exectime/status.h>

typedef struct xt_listed_device {
    UT_hash_handle hh;
    size_t uses;
    char name[];
} xt_listed_device;

/* A pointer to the first is the index, and NULL is an empty one. Follow hh.next to list them. */
typedef struct xt_device_index {
    UT_hash_handle hh;
    xt_listed_device *devices; /* never empty */
    char id[];
} xt_device_index;

/* Each removal undoes one addition. */
exectime_status *xt_device_index_add(xt_device_index **index, const char *id, const char *device);
void xt_device_index_remove(xt_device_index **index, const char *id, const char *device);

/* The first device of an id, or NULL. */
const xt_listed_device *xt_device_index_find(const xt_device_index *index, const char *id);

void xt_device_index_free(xt_device_index **index);

#endif
