/* What a store's file holds, and the rules that both formats apply to it. */
#ifndef XT_CONTENTS_H
#define XT_CONTENTS_H

#include "store/file/format/sources.h"
#include "store/table.h"

/* Of both formats. Any change to what a file holds needs a new one. */
#define XT_FILE_VERSION 1

/* Which store this is, and whose samples it holds besides its own. */
typedef struct xt_origin {
    char id[XT_MAX_ID_BYTES + 1]; /* "" until the first save */
    xt_source *sources;
} xt_origin;

/* All zero is empty. */
typedef struct xt_contents {
    xt_origin origin;
    xt_table table;
} xt_contents;

void xt_contents_release(xt_contents *contents);

exectime_status *xt_origin_set_id(xt_origin *origin, const char *id);
exectime_status *xt_origin_invent_id(xt_origin *origin);

exectime_status *xt_file_version_check(int64_t version);

/* Turns a complaint about a value into one about the file. NULL stays NULL. */
exectime_status *xt_damaged(exectime_status *cause);

/* Files name a bucket by its least time, so they do not depend on how memory numbers them. */
exectime_status *xt_stats_append_bucket(xt_stats *stats, uint64_t floor_ns, uint64_t count);

/* Adds an entry from a file, where its key may appear only once. */
exectime_status *xt_table_load_entry(xt_table *table, const xt_key *key, uint64_t work,
                                     const xt_stats *stats);

/* "op" or "transfer". */
const char *xt_kind_name(const xt_series_key *key);
exectime_status *xt_kind_parse(const char *name, xt_series_key *key);

#endif
