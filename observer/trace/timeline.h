/* A timeline in Chrome trace JSON. Times are on CLOCK_MONOTONIC.
 *
 * Events are buffered, and reach the file whole, so it opens after a kill at any moment. Calls on
 * one timeline must not overlap. In a forked child, a parent's timeline writes nothing. */
#ifndef XT_TIMELINE_H
#define XT_TIMELINE_H

#include <exectime/status.h>

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct xt_timeline xt_timeline;

/* What a slice shows. All but the name may be NULL or 0. Texts need not be valid UTF-8. */
typedef struct xt_slice {
    const char *name;
    const char *category; /* such as "op", "kernel" or "transfer" */
    int64_t start_ns;
    int64_t end_ns;
    const char *label;
    const char *backend;
    const char *to; /* a transfer's destination */
    const char *shape;
    uint64_t size;
    uint64_t work;
    bool quantized;
    /* An arrow goes from the thread's slice with this number to each queue's slice with it.
     * xt_timeline_add_launch counts its own from 1. */
    uint64_t link;
} xt_slice;

/* Makes the file, or empties an earlier timeline that nobody is still writing. */
exectime_status *xt_timeline_create(const char *path, xt_timeline **timeline);

/* Later events belong to that process. Cheap to call for each of them. */
void xt_timeline_speak_for(xt_timeline *timeline, pid_t process, const char *name);

/* `thread` is a gettid(). A thread's slices must nest, and may come in any order.
 */
void xt_timeline_add_to_thread(xt_timeline *timeline, pid_t thread, const xt_slice *slice);

/* `queue` names the track. Slices may come in any order, and those that overlap get more rows. */
void xt_timeline_add_to_queue(xt_timeline *timeline, const char *queue, const xt_slice *slice);

/* A command with no op around it: its slice on the queue, linked to a mark on the thread that
 * enqueued it. */
void xt_timeline_add_launch(xt_timeline *timeline, pid_t thread, int64_t enqueued_ns,
                            const char *queue, const xt_slice *slice);

/* One inference, with the name and times of `slice`. Runs may overlap. */
void xt_timeline_add_run(xt_timeline *timeline, uint64_t number, const xt_slice *slice);

/* Writes what is buffered. After a failure nothing more is written, and closing reports it. */
void xt_timeline_flush(xt_timeline *timeline);

/* Ends the file and frees; NULL is accepted. Returns the first failure since it was created. */
exectime_status *xt_timeline_close(xt_timeline *timeline);

#endif
