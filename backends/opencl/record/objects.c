#include "backends/opencl/record/objects.h"
#include "libprofiler/base/fork.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static xt_lock lock;
static void *tree;

void record_objects_start(void)
{
    xt_lock_init(&lock);
}

void record_objects_lock(void)
{
    xt_lock_take(&lock);
}

void record_objects_unlock(void)
{
    xt_lock_drop(&lock);
}

static uintptr_t end_of(const record_object *object)
{
    return object->address +
           (object->type == RECORD_OBJECT_SVM && object->bytes ? (uintptr_t)object->bytes : 1);
}

/* Objects that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const record_object *a = left;
    const record_object *b = right;
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    return (a->address >= end_of(b)) - (b->address >= end_of(a));
}

static record_object *find(const record_object *wanted)
{
    record_object **node = tfind(wanted, &tree, compare);
    return node ? *node : NULL;
}

static void forget(record_object *object)
{
    tdelete(object, &tree, compare);
    free(object->values);
    free(object->name);
    free(object->variant);
    free(object);
}

record_object *record_object_find(record_object_type type, const void *address)
{
    return find(&(record_object){.type = type, .address = (uintptr_t)address});
}

record_object *record_object_add(record_object_type type, const void *address, uint64_t bytes)
{
    record_object *object = malloc(sizeof *object);
    if (!object)
        return NULL;
    *object = (record_object){
        .type = type, .address = (uintptr_t)address, .references = 1, .bytes = bytes};
    for (record_object *stale; (stale = find(object));)
        forget(stale);
    if (tsearch(object, &tree, compare))
        return object;
    free(object);
    return NULL;
}

record_object *record_object_obtain(record_object_type type, const void *address)
{
    record_object *object = record_object_find(type, address);
    return object ? object : record_object_add(type, address, 0);
}

bool record_object_reserve(record_object *object, size_t value_count)
{
    if (value_count <= object->value_count)
        return true;
    uint64_t *values = realloc(object->values, value_count * sizeof *values);
    if (!values)
        return false;
    memset(values + object->value_count, 0, (value_count - object->value_count) * sizeof *values);
    object->values = values;
    object->value_count = value_count;
    return true;
}

void record_object_retain(record_object_type type, const void *address)
{
    record_objects_lock();
    /* Every retain and release comes here, so an object that is not known has one reference. */
    record_object *object = record_object_obtain(type, address);
    if (object)
        object->references++;
    record_objects_unlock();
}

void record_object_release(record_object_type type, const void *address)
{
    record_objects_lock();
    record_object *object = record_object_find(type, address);
    if (object && --object->references == 0)
        forget(object);
    record_objects_unlock();
}
