/* The list of what a store has imported, which keeps a sample from being counted twice. */
#ifndef XT_SOURCES_H
#define XT_SOURCES_H

#include "libprofiler/base/hash.h"

#include <exectime/status.h>

#include <stdbool.h>

#define XT_MAX_ID_BYTES 128

/* A pointer to the first is the list, and NULL is an empty one. Follow hh.next to read it. */
typedef struct xt_source {
    UT_hash_handle hh;
    const char *id;       /* a store's id, or any other file's checksum */
    const char *checksum; /* of what it held when it was imported */
    const char *name;     /* the file's name, for people */
} xt_source;

/* For a store's id, a source's id or a checksum. */
exectime_status *xt_id_check(const char *id, const char *what);

/* Copies the texts, in place of any source with that id. */
exectime_status *xt_sources_put(xt_source **sources, const xt_source *source);
exectime_status *xt_sources_merge(xt_source **into, const xt_source *from);

const xt_source *xt_sources_find(const xt_source *sources, const char *id);

void xt_sources_free(xt_source **sources);

#endif
