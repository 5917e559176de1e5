/* Public structs that begin with their own size, from callers built against any release. */
#ifndef XT_SIZED_H
#define XT_SIZED_H

#include <exectime/status.h>

#include <stddef.h>

/* Copies a caller's struct into ours, with zero for the fields that it lacks; all zero for NULL.
 * Refuses an unset struct_size, and fields of a later release that are not zero. A public struct
 * must not end in padding, where a later field would read an old caller's garbage. */
exectime_status *xt_sized_read(void *ours, size_t our_size, const void *theirs, const char *type);

/* Fills the fields of a caller's struct that both sides know. */
exectime_status *xt_sized_write(void *theirs, const void *ours, size_t our_size, const char *type);

/* The same, as a plain assignment for a caller of this release. */
#define XT_SIZED_WRITE(theirs, ours, type)                                                         \
    ((theirs)->struct_size == sizeof(ours) ? (*(theirs) = (ours), NULL)                            \
                                           : xt_sized_write(theirs, &(ours), sizeof(ours), type))

#endif
