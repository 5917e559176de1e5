/* Public structs that begin with their own size. */
#ifndef XT_SIZED_H
#define XT_SIZED_H

#include <exectime/status.h>

#include <stddef.h>

/* Refuses a struct whose size was not set, or was set by another release's headers. */
exectime_status *xt_sized_check(const void *theirs, size_t our_size, const char *type);

/* Checks and copies a caller's struct. NULL gives all zero. */
exectime_status *xt_sized_read(void *ours, size_t our_size, const void *theirs, const char *type);

/* Checks and fills a caller's struct. */
#define XT_SIZED_WRITE(theirs, ours, type)                                                         \
    ((theirs)->struct_size == sizeof(ours) ? (*(theirs) = (ours), NULL)                            \
                                           : xt_sized_check(theirs, sizeof(ours), type))

#endif
