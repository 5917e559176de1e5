/* Memory that one thread writes on every op, kept off the cache lines of other threads. */
#ifndef XT_CACHE_LINE_H
#define XT_CACHE_LINE_H

#include <stdlib.h>
#include <string.h>

#define XT_CACHE_LINE 64

/* Zeroed whole lines, for free(). */
static inline void *xt_calloc_lines(size_t size)
{
    size = (size + XT_CACHE_LINE - 1) / XT_CACHE_LINE * XT_CACHE_LINE;
    void *lines = aligned_alloc(XT_CACHE_LINE, size);
    return lines ? memset(lines, 0, size) : NULL;
}

#endif
