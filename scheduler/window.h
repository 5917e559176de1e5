/* A few tasks that are neighbours in a schedule's order, cut out so that a change to them can be
 * timed without the rest. All that comes before is summed up in when each could start, and all that
 * comes after in how long the schedule would last past its end. */
#ifndef XT_WINDOW_H
#define XT_WINDOW_H

#include "scheduler/problem.h"

#define XT_WINDOW_TASKS 12

typedef struct xt_window_link {
    size_t writer;       /* a member */
    const int64_t *move; /* as xt_move_costs has it */
} xt_window_link;

typedef struct xt_window_member {
    size_t task;
    const xt_op_costs *op;
    const xt_window_link *links; /* what it reads from other members */
    size_t link_count;
    uint32_t neighbours; /* the members that it reads from or that read from it */
    int64_t release[XT_MAX_BACKENDS];
    int64_t tail[XT_MAX_BACKENDS];
} xt_window_member;

typedef struct xt_arrangement {
    uint8_t order[XT_WINDOW_TASKS];    /* of members */
    uint8_t backends[XT_WINDOW_TASKS]; /* by member */
} xt_arrangement;

typedef struct xt_window {
    size_t backend_count;
    size_t place_count;
    int64_t work_weight; /* in 64ths: what the members' summed cost adds to the longest path */
    size_t count;
    xt_window_member members[XT_WINDOW_TASKS];
    xt_arrangement arrangement;
} xt_window;

/* Tries random changes to the arrangement. It takes each that lowers the longest path through
 * the window plus a share of its work, and one that raises that with a chance that halves every
 * `temperature`. */
void xt_window_anneal(xt_window *window, size_t tries, int64_t temperature, uint64_t *random);

#endif
