/* What a store's file holds, and the rules that both formats apply to it. */
#ifndef XT_CONTENTS_H
#define XT_CONTENTS_H

#include "store/file/format/sources.h"
#include "store/table.h"

/* Of both formats. Any change to what a file holds needs a new one. */
#define XT_FILE_VERSION 3

/* Which store this is, and whose samples it holds besides its own. */
typedef struct xt_origin {
    char id[XT_MAX_ID_BYTES + 1]; /* "" until the first save */
    xt_source *sources;
} xt_origin;

/* All zero is empty. */
typedef struct xt_contents {
    int64_t version; /* of a JSON file that they were read from */
    xt_origin origin;
    xt_table table;
} xt_contents;

void xt_contents_release(xt_contents *contents);

exectime_status *xt_origin_set_id(xt_origin *origin, const char *id);
exectime_status *xt_origin_invent_id(xt_origin *origin);

exectime_status *xt_file_version_check(int64_t version);

/* Turns a complaint about a value into one about the file. NULL stays NULL. */
exectime_status *xt_damaged(exectime_status *cause);

/* Files hold these lists of an entry as pairs of numbers, whose first rises. They name a bucket by
 * its least time, so they do not depend on how memory numbers them. Version 1, runs, layers and
 * metrics have only the first list. */
typedef enum xt_pair_list {
    XT_TIMES,        /* a bucket, and its count */
    XT_HOST_TIMES,   /* the same */
    XT_RECENT_TIMES, /* microseconds since 1970, and a bucket */
    XT_PAIR_LIST_COUNT
} xt_pair_list;

typedef struct xt_pair {
    uint64_t first;
    uint64_t second;
} xt_pair;

size_t xt_pair_count(const xt_stats *stats, xt_pair_list list);
xt_pair xt_pair_at(const xt_stats *stats, xt_pair_list list, size_t position);
exectime_status *xt_pair_append(xt_stats *stats, xt_pair_list list, xt_pair pair);

/* A workload may have no runs. */
exectime_status *xt_stats_check_unless_empty(const xt_stats *stats);

/* These add what a file holds, where each key may appear only once. */
exectime_status *xt_table_load_entry(xt_table *table, const xt_key *key, uint64_t work,
                                     const xt_stats *stats);
exectime_status *xt_workloads_load_runs(xt_workload **workloads, const xt_workload_key *key,
                                        const xt_stats *latency, uint64_t timed_runs);
exectime_status *xt_workloads_load_layer(xt_workload **workloads, const xt_workload_key *key,
                                         const xt_layer_key *layer, const xt_layer_stats *stats);
exectime_status *xt_workloads_load_metric(xt_workload **workloads, const xt_workload_key *key,
                                          const xt_metric_key *metric, const xt_stats *values);

/* "op" or "transfer". */
const char *xt_kind_name(const xt_series_key *key);
exectime_status *xt_kind_parse(const char *name, xt_series_key *key);

#endif
