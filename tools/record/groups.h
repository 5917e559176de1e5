/* The samples of a recording, by what they are samples of. A message finds its group by its bytes,
 * so texts are checked and keys are made only once. */
#ifndef RECORD_GROUPS_H
#define RECORD_GROUPS_H

#include "backends/common/record/message.h"
#include "libprofiler/base/arena.h"
#include "store/store.h"

/* The key of layers that are being gathered: a workload's devices are known only at the end. */
#define RECORD_KEY ((xt_workload_key){"", "", 0})

typedef struct record_group {
    UT_hash_handle hh;
    bool valid;
    bool labelled; /* its samples have labels, so they are not of `layer` */
    record_kind kind;
    xt_key key;
    const char *name; /* the command's, for a transfer too */
    xt_layer_key layer;
    xt_stats fresh; /* what the store has not been given yet */
    struct record_group *next_fresh;
    uint64_t count;
    int64_t total_ns;
} record_group;

/* Set the first four, and leave the rest zero. */
typedef struct record_groups {
    exectime_store *store;
    const exectime_selection *selection;
    const char *processor;
    xt_workload **layers; /* gets those of unlabelled samples, under RECORD_KEY */
    record_group *all;
    record_group *fresh;
    record_group *latest;
    uint64_t folded; /* samples that came past XT_MAX_SHAPES */
    xt_arena memory;
} record_groups;

/* `command` is the unpacked message. */
exectime_status *record_groups_find(record_groups *groups, const record_message_room *room,
                                    const record_command *command, record_group **group);

exectime_status *record_groups_add(record_groups *groups, record_group *group,
                                   const xt_sample *sample, int64_t when_us);

/* Gives the store what is fresh. What fails stays for the next time. */
exectime_status *record_groups_hand_over(record_groups *groups);

void record_groups_release(record_groups *groups);

#endif
