/* What the module remembers of the program's OpenCL objects, for as long as it holds them. */
#ifndef RECORD_OBJECTS_H
#define RECORD_OBJECTS_H

#include <CL/cl.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum record_object_type {
    RECORD_OBJECT_MEMORY,
    RECORD_OBJECT_SVM, /* found by any address inside it */
    RECORD_OBJECT_MAPPING,
    RECORD_OBJECT_KERNEL,
    RECORD_OBJECT_PROGRAM, /* only a program without source; kept until its address is reused */
    RECORD_OBJECT_NAME,    /* a kernel's name, keyed by its hash */
    RECORD_OBJECT_QUEUE
} record_object_type;

typedef struct record_object {
    record_object_type type;
    uintptr_t address;
    size_t references; /* the program's own; the driver's count includes others */
    uint64_t bytes;
    bool written; /* a mapping's */

    /* For each argument of a kernel, 1 + its bytes, or 0 if it was not seen being set. Or the
     * properties that a queue was asked to have. */
    uint64_t *values;
    size_t value_count;

    char *name;      /* a kernel's, or that of a queue's device */
    char *variant;   /* a kernel's, or the options that a program's parts were compiled with */
    uint64_t origin; /* a hash of what a program was made from, or the first kernel of a name */

    uint32_t number; /* the rest are a queue's */
    bool profiling_added;
    bool made_from_list;
} record_object;

void record_objects_start(void); /* once, before the others */
void record_objects_lock(void);
void record_objects_unlock(void);

/* These need the lock, and give NULL for an unknown object or without memory. `add` replaces what
 * was at those addresses, and `obtain` adds only if nothing was. */
record_object *record_object_find(record_object_type type, const void *address);
record_object *record_object_add(record_object_type type, const void *address, uint64_t bytes);
record_object *record_object_obtain(record_object_type type, const void *address);
bool record_object_reserve(record_object *object, size_t value_count);

/* These take the lock. Call release before the driver frees the object, since it may reuse the
 * address. */
void record_object_retain(record_object_type type, const void *address);
void record_object_release(record_object_type type, const void *address);

#endif
