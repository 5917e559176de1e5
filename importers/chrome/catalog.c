#include "importers/chrome/catalog.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/op.h"
#include "libprofiler/model/shape.h"
#include "store/model_hash.h"
#include "store/workload.h"

#include <stdio.h>

/* A model whose shapes change on every run has no end of signatures. */
#define MAX_RECENT 16384

typedef struct xt_chrome_catalog_item {
    UT_hash_handle hh;
    union {
        xt_trace_op op;
        xt_trace_device device;
        struct {
            const xt_trace_op *op;
            const char *label;
        } recalled;
    };
    char key[]; /* with a NUL after it */
} item;

static exectime_status *find_or_add(item **items, const void *key, size_t length, item **found)
{
    HASH_FIND(hh, *items, key, length, *found);
    if (*found)
        return NULL;
    item *made = calloc(1, sizeof *made + length + 1);
    if (!made)
        return xt_no_memory();
    memcpy(made->key, key, length);
    HASH_ADD_KEYPTR(hh, *items, made->key, length, made);
    *found = XT_HASH_KEEP(made);
    return *found ? NULL : xt_no_memory();
}

exectime_status *xt_chrome_catalog_sign(xt_chrome_catalog *catalog, const void *bytes,
                                        size_t length)
{
    size_t needed = catalog->signature_length + length;
    if (needed > catalog->signature_capacity)
        XT_TRY(XT_RESERVE(catalog->signature, catalog->signature_capacity, needed));
    if (length)
        memcpy(catalog->signature + catalog->signature_length, bytes, length);
    catalog->signature_length = needed;
    return NULL;
}

const xt_trace_op *xt_chrome_catalog_recall(xt_chrome_catalog *catalog, const char **label)
{
    const item *found;
    HASH_FIND(hh, catalog->recent, catalog->signature, catalog->signature_length, found);
    if (!found)
        return NULL;
    catalog->signature_length = 0;
    *label = found->recalled.label;
    return found->recalled.op;
}

static exectime_status *keep_op(xt_chrome_catalog *catalog, const exectime_op *op,
                                const char *shape, const xt_trace_op **kept)
{
    const uint64_t numbers[] = {op->size, op->work, op->bytes, op->quantized};
    const size_t start = catalog->signature_length;
    XT_TRY(xt_key_check(&(xt_key){{"any", "", op->name, "", false, false}, op->size, shape, 0}));
    XT_TRY(xt_chrome_catalog_sign_text(catalog, op->name));
    XT_TRY(xt_chrome_catalog_sign_text(catalog, shape));
    XT_TRY(xt_chrome_catalog_sign(catalog, numbers, sizeof numbers));
    item *found;
    XT_TRY(find_or_add(&catalog->ops, catalog->signature + start, catalog->signature_length - start,
                       &found));
    *kept = &found->op;
    if (found->op.name)
        return NULL;
    found->op = (xt_trace_op){found->key,
                              strchr(found->key, '\0') + 1,
                              op->size,
                              op->work,
                              op->bytes,
                              op->quantized,
                              catalog->keeps_tensors ? xt_op_copy(op) : NULL};
    return found->op.whole || !catalog->keeps_tensors ? NULL : xt_no_memory();
}

exectime_status *xt_chrome_catalog_add_op(xt_chrome_catalog *catalog, const exectime_op *given,
                                          const xt_trace_op **op, const char **label)
{
    exectime_op checked;
    char *shape;
    XT_TRY(xt_op_read(given, &checked));
    XT_TRY(xt_chrome_catalog_label(catalog, checked.label ? checked.label : "", label));
    XT_TRY(xt_shape_format(&checked, &shape));
    const size_t length = catalog->signature_length;
    exectime_status *status = keep_op(catalog, &checked, shape, op);
    free(shape);
    catalog->signature_length = 0;
    XT_TRY(status);
    if (HASH_COUNT(catalog->recent) == MAX_RECENT)
        XT_HASH_FREE(catalog->recent, free);
    item *added;
    XT_TRY(find_or_add(&catalog->recent, catalog->signature, length, &added));
    added->recalled.op = *op;
    added->recalled.label = *label;
    return NULL;
}

static exectime_status *keep_text(item **items, const char *text, const char **kept)
{
    *kept = "";
    if (!text[0])
        return NULL;
    size_t length = strnlen(text, XT_MAX_NAME_BYTES);
    item *found;
    HASH_FIND(hh, *items, text, length, found);
    if (!found && HASH_COUNT(*items) < XT_MAX_LAYERS) {
        char name[XT_MAX_NAME_BYTES + 1];
        *(char *)mempcpy(name, text, length) = '\0';
        const char *at = name;
        for (size_t step; (step = xt_utf8_length(at));)
            at += step;
        if (*at)
            xt_name_repair(name);
        XT_TRY(find_or_add(items, name, strlen(name), &found));
    }
    *kept = found ? found->key : XT_FOLDED_LABEL;
    return NULL;
}

exectime_status *xt_chrome_catalog_label(xt_chrome_catalog *catalog, const char *text,
                                         const char **label)
{
    return keep_text(&catalog->labels, text, label);
}

exectime_status *xt_chrome_catalog_path(xt_chrome_catalog *catalog, const char *outer,
                                        const char *inner, const char **label)
{
    if (strcmp(outer, XT_FOLDED_LABEL) == 0 || strcmp(inner, XT_FOLDED_LABEL) == 0) {
        *label = XT_FOLDED_LABEL;
        return NULL;
    }
    char path[2 * XT_MAX_NAME_BYTES + 2];
    snprintf(path, sizeof path, "%s%s%s", outer, outer[0] && inner[0] ? "/" : "", inner);
    return keep_text(&catalog->paths, path, label);
}

exectime_status *xt_chrome_catalog_note_part(xt_chrome_catalog *catalog, const char *text)
{
    const unsigned known = HASH_COUNT(catalog->parts);
    const char *kept;
    XT_TRY(keep_text(&catalog->parts, text, &kept));
    if (HASH_COUNT(catalog->parts) > known)
        catalog->model_hash += xt_hash_part(kept);
    return NULL;
}

exectime_status *xt_chrome_catalog_device(xt_chrome_catalog *catalog, const char *backend,
                                          int64_t number, xt_trace_device **device)
{
    char key[sizeof number + XT_MAX_NAME_BYTES + 1];
    size_t length = strnlen(backend, XT_MAX_NAME_BYTES + 1);
    memcpy(mempcpy(key, &number, sizeof number), backend, length);
    item *found;
    XT_TRY(find_or_add(&catalog->devices, key, sizeof number + length, &found));
    *device = &found->device;
    if (found->device.backend)
        return NULL;
    found->device = (xt_trace_device){.backend = found->key + sizeof number,
                                      .name = "",
                                      .number = number,
                                      .previous = catalog->last_device};
    catalog->last_device = &found->device;
    return xt_backend_id_check(backend);
}

exectime_status *xt_chrome_catalog_name_device(xt_chrome_catalog *catalog, xt_trace_device *device,
                                               const char *name)
{
    return keep_text(&catalog->device_names, name, &device->name);
}

static void free_op(item *op)
{
    free(op->op.whole);
    free(op);
}

void xt_chrome_catalog_release(xt_chrome_catalog *catalog)
{
    XT_HASH_FREE(catalog->ops, free_op);
    XT_HASH_FREE(catalog->labels, free);
    XT_HASH_FREE(catalog->paths, free);
    XT_HASH_FREE(catalog->parts, free);
    XT_HASH_FREE(catalog->devices, free);
    XT_HASH_FREE(catalog->device_names, free);
    XT_HASH_FREE(catalog->recent, free);
    free(catalog->signature);
}
