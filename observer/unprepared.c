/* Ops described as they begin: a site is prepared for each description, the first time. */
#include "libprofiler/base/error.h"
#include "libprofiler/base/hash.h"
#include "libprofiler/model/op.h"
#include "observer/observer.h"

typedef struct xt_unprepared_site {
    UT_hash_handle hh;
    exectime_site *site;
    char description[];
} xt_unprepared_site;

/* Bytes past the room are only counted, so one pass tells how much room is needed. */
typedef struct packer {
    char *bytes;
    size_t room;
    size_t length;
} packer;

static void pack(packer *into, const void *bytes, size_t length)
{
    if (length && into->length + length <= into->room)
        memcpy(into->bytes + into->length, bytes, length);
    into->length += length;
}

static void pack_text(packer *into, const char *text)
{
    pack(into, text ? text : "", text ? strlen(text) + 1 : 1);
}

static void pack_description(packer *into, const exectime_backend *backend, const exectime_op *op)
{
    uint64_t numbers[] = {(uintptr_t)backend, op->size, op->quantized, op->work, op->input_count};
    into->length = 0;
    pack(into, numbers, sizeof numbers);
    pack_text(into, op->name);
    pack_text(into, op->variant);
    pack_text(into, op->label);
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        const exectime_tensor *tensor = xt_op_tensor(op, i);
        uint8_t rank = tensor->type ? (uint8_t)tensor->rank : 0;
        pack_text(into, tensor->type);
        pack(into, &rank, sizeof rank);
        pack(into, tensor->dims, rank * sizeof *tensor->dims);
    }
}

static exectime_status *find_site(exectime_observer *observer, exectime_backend *backend,
                                  const exectime_op *op, const packer *description,
                                  exectime_site **site)
{
    xt_unprepared_site *known;
    HASH_FIND(hh, observer->unprepared, description->bytes, description->length, known);
    if (!known) {
        known = calloc(1, sizeof *known + description->length);
        if (!known)
            return xt_no_memory();
        memcpy(known->description, description->bytes, description->length);
        HASH_ADD_KEYPTR(hh, observer->unprepared, known->description, description->length, known);
        if (!XT_HASH_KEEP(known))
            return xt_no_memory();
    }
    if (!known->site)
        XT_TRY(xt_observer_prepare_op(observer, backend, op, true, &known->site));
    *site = known->site;
    return NULL;
}

exectime_status *exectime_observer_op_begin_unprepared(exectime_run *run, exectime_backend *backend,
                                                       const exectime_op *op,
                                                       exectime_token **token)
{
    if (token)
        *token = NULL;
    if (!run)
        return NULL;
    if (!backend || !op || !token)
        return xt_null_argument(__func__);
    exectime_op own;
    XT_TRY(xt_op_read(op, &own));
    char usual[1024];
    packer description = {.bytes = usual, .room = sizeof usual};
    pack_description(&description, backend, &own);
    if (description.length > description.room) {
        description = (packer){.bytes = malloc(description.length), .room = description.length};
        if (!description.bytes)
            return xt_no_memory();
        pack_description(&description, backend, &own);
    }
    exectime_site *site = NULL;
    pthread_mutex_lock(&run->observer->unprepared_mutex);
    exectime_status *status = find_site(run->observer, backend, &own, &description, &site);
    pthread_mutex_unlock(&run->observer->unprepared_mutex);
    if (description.bytes != usual)
        free(description.bytes);
    exectime_observer_op_begin(run, site, token);
    return status;
}

void xt_unprepared_sites_free(exectime_observer *observer)
{
    XT_HASH_FREE(observer->unprepared, free);
}
