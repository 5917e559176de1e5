#include "store/file/format/sources.h"

#include "libprofiler/base/error.h"
#include "libprofiler/model/names.h"

exectime_status *xt_id_check(const char *id, const char *what)
{
    XT_TRY(xt_text_check(id, XT_MAX_ID_BYTES, what));
    return xt_name_check(id, what);
}

static xt_source *copy_source(const xt_source *source)
{
    size_t room = strlen(source->id) + strlen(source->checksum) + strlen(source->name) + 3;
    xt_source *copy = calloc(1, sizeof *copy + room);
    if (!copy)
        return NULL;
    char *id = (char *)(copy + 1);
    char *checksum = stpcpy(id, source->id) + 1;
    char *name = stpcpy(checksum, source->checksum) + 1;
    stpcpy(name, source->name);
    *copy = (xt_source){.id = id, .checksum = checksum, .name = name};
    return copy;
}

exectime_status *xt_sources_put(xt_source **sources, const xt_source *source)
{
    XT_TRY(xt_id_check(source->id, "the id"));
    XT_TRY(xt_id_check(source->checksum, "the checksum"));
    XT_TRY(xt_text_check(source->name, XT_MAX_NAME_BYTES, "the name"));
    xt_source *old = (xt_source *)xt_sources_find(*sources, source->id);
    xt_source *copy = copy_source(source);
    if (!copy)
        return xt_no_memory();
    HASH_ADD_KEYPTR(hh, *sources, copy->id, strlen(copy->id), copy);
    if (!XT_HASH_KEEP(copy))
        return xt_no_memory();
    if (old) {
        HASH_DEL(*sources, old);
        free(old);
    }
    return NULL;
}

exectime_status *xt_sources_merge(xt_source **into, const xt_source *from)
{
    for (; from; from = from->hh.next)
        XT_TRY(xt_sources_put(into, from));
    return NULL;
}

const xt_source *xt_sources_find(const xt_source *sources, const char *id)
{
    const xt_source *found;
    HASH_FIND_STR(sources, id, found);
    return found;
}

void xt_sources_free(xt_source **sources)
{
    XT_HASH_FREE(*sources, free);
}
