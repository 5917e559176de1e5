/* A command's times on its device's clock, and placing them on the host's. */
#ifndef XT_STAMPS_H
#define XT_STAMPS_H

#include <stdint.h>

typedef struct xt_stamps {
    uint64_t queued; /* 0 says that the other two are on the host's clock already */
    uint64_t start;
    uint64_t end;
} xt_stamps;

#define XT_NO_CLOCK_OFFSET INT64_MIN

/* When a command started, on the host's clock. `queued` lies between the host's readings around the
 * enqueue, and *offset (host minus device) moves only as far as that demands: so it follows drift,
 * yet neighbouring commands keep their distance. */
static inline int64_t xt_stamps_align(const xt_stamps *stamps, int64_t before_ns, int64_t after_ns,
                                      int64_t *offset)
{
    if (!stamps->queued)
        return (int64_t)stamps->start;
    /* Unsigned sums, because a device's clock may read anything. */
    int64_t least = (int64_t)((uint64_t)before_ns - stamps->queued);
    int64_t most = (int64_t)((uint64_t)after_ns - stamps->queued);
    if (*offset < least)
        *offset = least;
    else if (*offset > most)
        *offset = most;
    return (int64_t)(stamps->start + (uint64_t)*offset);
}

#endif
